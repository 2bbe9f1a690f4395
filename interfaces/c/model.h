#pragma once

#include <deepwell.h>

#include <memory>
#include <mutex>
#include <vector>

#include "deepwell/potential/domain_evaluator.h"

namespace deepwell::c {

/// An evaluator serves one thread at a time, so there come to be as many as threads that overlap.
template <class Item>
class Lender {
 public:
  /// Calls use(item) with an idle one, or else with Item(arguments...).
  template <class... Arguments>
  void lend(FunctionRef<void(Item&)> use, const Arguments&... arguments) {
    std::unique_ptr<Item> item = take();
    if (!item) item = std::make_unique<Item>(arguments...);
    use(*item);
    const std::scoped_lock lock(mutex_);
    idle_.push_back(std::move(item));
  }

 private:
  std::unique_ptr<Item> take() {
    const std::scoped_lock lock(mutex_);
    if (idle_.empty()) return nullptr;
    std::unique_ptr<Item> item = std::move(idle_.back());
    idle_.pop_back();
    return item;
  }

  std::mutex mutex_;
  std::vector<std::unique_ptr<Item>> idle_;
};

}  // namespace deepwell::c

struct deepwell_model {  // NOLINT(readability-identifier-naming): C names it.
  deepwell_model(std::unique_ptr<deepwell::Model> loaded, const deepwell::Backend& backend);

  std::unique_ptr<const deepwell::Model> model;
  const deepwell::Backend& backend;
  deepwell_info info{};
  /// What `info` points to.
  std::vector<deepwell_type> types;
  std::string settings, device;

  /// [with atomic virials][with descriptors]
  std::array<std::array<deepwell::c::Lender<deepwell::Evaluator>, 2>, 2> evaluators;
  deepwell::c::Lender<deepwell::DomainEvaluator> domain_evaluators;
};

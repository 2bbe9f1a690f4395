#include <algorithm>

#include "deepwell/base/log.h"
#include "deepwell/cli/commands.h"
#include "deepwell/cli/comparison.h"
#include "deepwell/cli/data.h"
#include "deepwell/cli/model_source.h"

namespace deepwell::cli {
namespace {

class Tester {
 public:
  Tester(Comparer& comparer, const Path& detail_prefix)
      : comparer_(comparer),
        report_(comparer.report()),
        details_(detail_prefix),
        all_errors_(report_.quantities.size()) {}

  void test(const System& system) {
    log_info("# ---------------output of dp test--------------- ");
    log_info("# testing system : {}", system.name);
    details_.start_system(system.name);
    std::vector<ErrorSums> errors(report_.quantities.size());
    comparer_.compare(system.frames, [&](const Compared& compared) {
      const Quantity& quantity = report_.quantities[compared.quantity];
      details_.add(quantity.file, compared.frame, compared.label, compared.prediction,
                   compared.scale);
      compared.for_each([&](std::size_t /*row*/, double label, double prediction, double weight) {
        errors[compared.quantity].add(prediction - label, weight);
        if (!quantity.per_system_only)
          all_errors_[compared.quantity].add(prediction - label, weight);
      });
    });
    log_info("# number of test data : {} ", system.frames.size());
    if (std::ranges::all_of(errors, [](const ErrorSums& sums) { return sums.count == 0; })) {
      log_warning("{} has no label '{}' to compare with", system.name,
                  report_.quantities[0].label.name);
    }
    print(errors);
  }

  void finish(std::size_t system_count) {
    details_.commit();
    log_info("# ----------weighted average of errors----------- ");
    log_info("# number of systems : {}", system_count);
    print(all_errors_);
  }

 private:
  void print(const std::vector<ErrorSums>& errors) const {
    for (std::size_t which = 0; which < errors.size(); ++which) {
      if (errors[which].count == 0) continue;
      const Quantity& quantity = report_.quantities[which];
      const auto line = [&](const std::string& title, double error) {
        if (title.empty()) return;
        log_info("{:<{}}: {:e}{}{}", title, report_.title_width, error,
                 quantity.unit.empty() ? "" : " ", quantity.unit);
      };
      line(quantity.mae_title, errors[which].mae());
      line(quantity.rmse_title, errors[which].rmse());
    }
    if (!report_.footer.empty()) log_info("{}", report_.footer);
    log_info("# ----------------------------------------------- ");
  }

  Comparer& comparer_;
  const TestReport& report_;
  DetailFiles details_;
  std::vector<ErrorSums> all_errors_;  // [quantity]
};

}  // namespace

void test(const TestArguments& arguments) {
  const std::unique_ptr<Model> model = open_model(arguments.model).model;
  Comparer comparer(*model, arguments.atomic);
  Tester tester(comparer, arguments.detail_file);
  std::vector<System> systems =
      read_for(*model, arguments.data, arguments.model.head, comparer.fields());

  Rng rng(arguments.rand_seed ? *arguments.rand_seed : fresh_seed());
  for (System& system : systems) {
    if (arguments.shuffle_test) rng.shuffle(std::span(system.frames));
    if (arguments.numb_test > 0)
      system.frames.resize(std::min(arguments.numb_test, system.frames.size()));
    tester.test(system);
  }
  tester.finish(systems.size());
}

}  // namespace deepwell::cli

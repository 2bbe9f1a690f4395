#include "deepwell/potential/descriptor/hybrid.h"

#include <algorithm>
#include "deepwell/graph/scope.h"

namespace deepwell {
namespace {

class Hybrid final : public Descriptor {
 public:
  Hybrid(const HybridSettings& settings, const Types& types,
         std::optional<std::int64_t> type_width) {
    for (const Choice<DescriptorSettings>& part : settings.list) {
      parts_.push_back(type_width ? part->build_with_types(types, *type_width)
                                  : part->build(types));
      // As in DeePMD-kit, a part's slots are filled from the widest cutoff, and not from its own.
      const NeighborRule own = widest_rule(part->reaches());
      slots_.push_back({.capacity = own.capacity_by_type.empty() ? own.capacity : kUnlimited,
                        .capacity_by_type = own.capacity_by_type});
    }
  }

  Description operator()(const Neighborhood& neighbors) const override {
    return with_types(neighbors, {});
  }

  Description with_types(const Neighborhood& neighbors, const Tensor& types) const override {
    Tensors scalars;
    Tensors vectors;
    for (std::size_t index = 0; index < parts_.size(); ++index) {
      const Scope scope(fmt::format("list.{}", index));
      const Description part = parts_[index]->with_types(neighbors.narrowed(slots_[index]), types);
      scalars.push_back(part.scalars);
      if (part.vectors.defined()) vectors.push_back(part.vectors);
    }
    return {concatenate(scalars, 1), vectors.empty() ? Tensor() : concatenate(vectors, 2)};
  }

  void calibrate(const Neighborhood& neighbors, Survey survey) override {
    for (std::size_t index = 0; index < parts_.size(); ++index) {
      parts_[index]->calibrate(neighbors.narrowed(slots_[index]), survey);
    }
  }

  bool depends_on_atom_order() const override {
    return std::ranges::any_of(parts_, &Descriptor::depends_on_atom_order);
  }
  void visit(Visitor& visitor) override { visitor("list", parts_); }

 private:
  std::vector<std::unique_ptr<Descriptor>> parts_;
  std::vector<NeighborRule> slots_;
};

}  // namespace

void HybridSettings::declare(Options& options) {
  options.sections("list", list, "The descriptors, whose results stand side by side.");
  options.check(!list.empty(), "list", "needs at least one descriptor");
}

std::vector<Reach*> HybridSettings::reaches() {
  std::vector<Reach*> all;
  for (const auto& part : list) std::ranges::copy(part->reaches(), std::back_inserter(all));
  return all;
}

std::vector<ModelInput> HybridSettings::inputs() const {
  std::vector<ModelInput> all;
  for (const auto& part : list) std::ranges::copy(part->inputs(), std::back_inserter(all));
  return all;
}

std::unique_ptr<Descriptor> HybridSettings::build(const Types& types) const {
  return std::make_unique<Hybrid>(*this, types, std::nullopt);
}

std::unique_ptr<Descriptor> HybridSettings::build_with_types(const Types& types,
                                                             std::int64_t width) const {
  return std::make_unique<Hybrid>(*this, types, width);
}

bool HybridSettings::needs_type_embedding() const {
  return std::ranges::any_of(list, [](const auto& part) { return part->needs_type_embedding(); });
}

}  // namespace deepwell

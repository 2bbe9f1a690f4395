#include "deepwell/potential/atomic/standard.h"

#include <algorithm>

#include "deepwell/atoms/virtual_atoms.h"
#include "deepwell/graph/scope.h"
#include "deepwell/potential/model.h"

namespace deepwell {
namespace {

class StandardModel final : public AtomicModel {
 public:
  StandardModel(const StandardSettings& settings, const Types& types) {
    if (const auto& embedding = settings.type_embedding) {
      type_network_.emplace(*embedding, types);
      descriptor_ = settings.descriptor->build_with_types(types, embedding->network.neuron.back());
    } else {
      descriptor_ = settings.descriptor->build(types);
    }
    // A trace tells the widths, so no descriptor has to work them out a second time.
    const auto [scalars, vectors] =
        describe({Batch(), widest_rule(settings.descriptor->reaches())});
    fitting_ = settings.fitting_net->build(
        {types.count, type_network_ || settings.descriptor->mixes_types(),
         scalars.extent(1).value(), vectors.defined() ? vectors.extent(2).value() : 0});
  }

  Tensor operator()(const Neighborhood& neighbors) const override {
    const Description description = describe(neighbors);
    const Scope scope("fitting");
    return (*fitting_)(neighbors.batch, description);
  }

  void calibrate(const Neighborhood& neighbors, Survey survey, double least_deviation) override {
    descriptor_->calibrate(neighbors, survey);
    fitting_->calibrate(neighbors.batch, survey, least_deviation);
  }

  bool depends_on_atom_order() const override { return descriptor_->depends_on_atom_order(); }
  bool shares_virials() const override { return descriptor_->shares_virials(); }

  Tensor descriptor(const Neighborhood& neighbors) const override {
    return describe(neighbors).scalars;
  }

  void visit(Visitor& visitor) override {
    visitor("descriptor", descriptor_);
    visitor("descriptor.type_network", type_network_);
    visitor("fitting", fitting_);
  }

 private:
  Description describe(const Neighborhood& neighbors) const {
    const Scope scope("descriptor");
    if (!type_network_) return (*descriptor_)(neighbors);
    const Tensor types = (*type_network_)();
    const auto [scalars, vectors] = descriptor_->with_types(neighbors, types);
    return {concatenate({scalars, gather(types, neighbors.batch.atom_type)}, 1), vectors};
  }

  std::optional<TypeNetwork> type_network_;
  std::unique_ptr<Descriptor> descriptor_;
  std::unique_ptr<Fitting> fitting_;
};

}  // namespace

void StandardSettings::declare(Options& options) {
  options.section("descriptor", descriptor);
  options.section("fitting_net", fitting_net);
  options.section("type_embedding", type_embedding);
  short_range.declare(options);
  options.section("spin", spin);
  options.check(!spin || !short_range.is_used(), "use_srtab", "with spin is not implemented");
  options.refuse("bridging_method", R"("None")");
  options.ignore({"bridging_r_inner", "bridging_r_outer"});
}

void StandardSettings::settle(ModelSettings& model, Options& options) {
  if (!fitting_net->output().is_energy) {
    for (const char* key : {"spin", "use_srtab"})
      options.check(!options.has(key), key, "needs an energy head");
  }
  if (!type_embedding && !descriptor.type().empty() && descriptor->needs_type_embedding()) {
    type_embedding.emplace().network.activation_function = "none";
  }
  const auto is_given = [](const std::optional<double>& offset) { return offset.has_value(); };
  options.check(!type_embedding || std::ranges::none_of(fitting_net->fixed_offsets(), is_given),
                "type_embedding", "with atom_ener is not implemented");
  options.check(!type_embedding || !spin, "type_embedding", "with spin is not implemented");
  if (spin) spin->settle(model.type_map, descriptor, options);
}

void StandardSettings::load_tables(TableReader read) {
  short_range.table.load(read, std::ranges::max(reaches(), {}, &Reach::rcut)->rcut);
}

std::vector<double> StandardSettings::virtual_scales() const {
  return spin ? spin->scales() : std::vector<double>();
}

std::vector<ModelInput> StandardSettings::inputs() const {
  std::vector<ModelInput> inputs = descriptor->inputs();
  for (const ModelInput& input : fitting_net->inputs()) inputs.push_back(input);
  if (spin) inputs.push_back({spin_field()});
  return inputs;
}

Output StandardSettings::output() const {
  Output output = fitting_net->output();
  if (spin) output.kind = "spin";
  return output;
}

std::unique_ptr<AtomicModel> StandardSettings::build(const Types& types) const {
  if (short_range.is_used()) return build_with_short_range(*this, types);
  if (!spin) return std::make_unique<StandardModel>(*this, types);
  return with_spin(std::make_unique<StandardModel>(*this, with_virtual_types(types)),
                   spin->scales());
}

}  // namespace deepwell

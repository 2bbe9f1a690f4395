#include "deepwell/potential/atomic/standard.h"

namespace deepwell {
namespace {

class StandardModel final : public AtomicModel {
 public:
  StandardModel(const StandardSettings& settings, const Types& types)
      : descriptor_(settings.descriptor->build(types)) {
    // A trace tells the widths, so no descriptor has to work them out a second time.
    const auto [scalars, vectors] =
        (*descriptor_)({Batch(), widest_rule(settings.descriptor->reaches())});
    fitting_ = settings.fitting_net->build({types.count, settings.descriptor->mixes_types(),
                                            scalars.extent(1).value(),
                                            vectors.defined() ? vectors.extent(2).value() : 0});
  }

  Tensor operator()(const Neighborhood& neighbors) const override {
    return (*fitting_)(neighbors.batch, (*descriptor_)(neighbors));
  }

  void calibrate(const Neighborhood& neighbors, Survey survey, double least_deviation) override {
    descriptor_->calibrate(neighbors, survey);
    fitting_->calibrate(neighbors.batch, survey, least_deviation);
  }

  bool depends_on_atom_order() const override { return descriptor_->depends_on_atom_order(); }
  bool shares_virials() const override { return descriptor_->shares_virials(); }

  Tensor descriptor(const Neighborhood& neighbors) const override {
    return (*descriptor_)(neighbors).scalars;
  }

  void visit(Visitor& visitor) override {
    visitor("descriptor", descriptor_);
    visitor("fitting", fitting_);
  }

 private:
  std::unique_ptr<Descriptor> descriptor_;
  std::unique_ptr<Fitting> fitting_;
};

}  // namespace

void StandardSettings::declare(Options& options) {
  options.section("descriptor", descriptor);
  options.section("fitting_net", fitting_net);
  for (const char* key : {"use_srtab", "smin_alpha", "sw_rmin", "sw_rmax"}) options.refuse(key);
  options.refuse("bridging_method", R"("None")");
  options.ignore({"bridging_r_inner", "bridging_r_outer"});
}

std::vector<ModelInput> StandardSettings::inputs() const {
  std::vector<ModelInput> inputs = descriptor->inputs();
  for (const ModelInput& input : fitting_net->inputs()) inputs.push_back(input);
  return inputs;
}

std::unique_ptr<AtomicModel> StandardSettings::build(const Types& types) const {
  return std::make_unique<StandardModel>(*this, types);
}

}  // namespace deepwell

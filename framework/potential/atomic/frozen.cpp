#include "deepwell/potential/atomic/frozen.h"

#include "deepwell/potential/atomic/combination.h"

namespace deepwell {
namespace {

class FrozenModel final : public Combination {
 public:
  FrozenModel(const FrozenSettings& settings, const Types& types)
      : Combination({settings.model.value()}, types) {
    if (!settings.state.empty()) {
      State state;
      for (const auto& [path, array] : settings.state) state["models.0." + path] = array;
      copy_state(state, state_of(*this));
    }
    set_trainable(*this, false);
  }

  void calibrate(const Neighborhood& /*neighbors*/, Survey /*survey*/,
                 double /*least_deviation*/) override {}

 private:
  Tensors weights(const Neighborhood& /*neighbors*/) const override { return {1}; }
};

}  // namespace

void FrozenSettings::declare(Options& options) {
  options.required("model_file", model_file, "A model of the energy, in any format that is read.");
  if (!options.is_describing()) options.section("model", model);
}

void FrozenSettings::settle(ModelSettings& whole, Options& options) {
  if (!model) return;
  options.check(model->atomic->output().is_energy && model->atomic->virtual_scales().empty(),
                "model_file", "must predict an energy, without spin");
  if (whole.type_map.empty()) whole.type_map = model->type_map;
  options.check(model->type_map.empty() || model->type_map == whole.type_map, "model_file",
                "has another type_map than the whole model, which is not implemented");
}

void FrozenSettings::load_models(ModelReader read) {
  const std::unique_ptr<Model> loaded = without_tuning(*read(model_file));
  model = loaded->settings();
  state = state_of(*loaded);
}

std::vector<double> FrozenSettings::virtual_scales() const {
  return model ? model->atomic->virtual_scales() : std::vector<double>();
}

std::vector<Reach*> FrozenSettings::reaches() {
  return model ? model->atomic->reaches() : std::vector<Reach*>();
}

std::vector<ModelInput> FrozenSettings::inputs() const {
  return model ? model->atomic->inputs() : std::vector<ModelInput>();
}

std::unique_ptr<AtomicModel> FrozenSettings::build(const Types& types) const {
  if (!model) throw Error("{} has not been read; see load_models()", model_file);
  return std::make_unique<FrozenModel>(*this, types);
}

}  // namespace deepwell

#include "deepwell/potential/atomic/linear.h"

#include <algorithm>

#include "deepwell/potential/atomic/combination.h"

namespace deepwell {
namespace {

class LinearModel final : public Combination {
 public:
  LinearModel(const LinearSettings& settings, const Types& types)
      : Combination(settings.models, types) {
    const std::size_t count = settings.models.size();
    if (const auto* list = std::get_if<std::vector<double>>(&settings.weights)) {
      weights_ = *list;
    } else {
      const bool is_mean = std::get<std::string>(settings.weights) == "mean";
      weights_.assign(count, is_mean ? 1 / static_cast<double>(count) : 1);
    }
  }

 private:
  Tensors weights(const Neighborhood& /*neighbors*/) const override {
    return {weights_.begin(), weights_.end()};
  }

  std::vector<double> weights_;
};

}  // namespace

void LinearSettings::declare(Options& options) {
  options.refuse("shared_dict", "{}");
  options.sections("models", models, "The parts: each a `model` section of its own.");
  options.check(!models.empty(), "models", "must list at least one model");
  options("weights", weights, R"("sum", "mean", or a factor for each model.)");
  if (const auto* list = std::get_if<std::vector<double>>(&weights)) {
    options.check(list->size() == models.size(), "weights", "must have one entry for each model");
  } else {
    options.check_one_of("weights", std::get<std::string>(weights), {"sum", "mean"});
  }

  const std::vector<ModelInput> all = inputs();
  for (const ModelInput& input : all) {
    const auto agrees = [&](const ModelInput& other) {
      return other.field.name != input.field.name || other.field.width == input.field.width;
    };
    options.check(std::ranges::all_of(all, agrees), "models",
                  fmt::format("differ in the width of {}", input.field.name));
  }
  for (std::size_t index = 0; index < models.size(); ++index) {
    options.check(models[index].atomic->output().is_energy, fmt::format("models.{}", index),
                  "must predict an energy");
    options.check(models[index].atomic->virtual_scales().empty(),
                  fmt::format("models.{}.spin", index), "is not implemented");
    options.check(models[index].preset_out_bias.empty(),
                  fmt::format("models.{}.preset_out_bias", index),
                  "is not implemented: the offsets belong to the whole model");
  }
}

void LinearSettings::settle(ModelSettings& model, Options& options) {
  for (std::size_t index = 0; index < models.size(); ++index) {
    std::vector<std::string>& own = models[index].type_map;
    if (model.type_map.empty()) model.type_map = own;
    options.check(own.empty() || own == model.type_map, fmt::format("models.{}.type_map", index),
                  "differs from that of the whole model, which is not implemented");
    own.clear();
  }
}

void LinearSettings::load_tables(TableReader read) {
  for (const ModelSettings& model : models) model.atomic->load_tables(read);
}

void LinearSettings::load_models(ModelReader read) {
  for (const ModelSettings& model : models) model.atomic->load_models(read);
}

bool LinearSettings::has_offsets() const {
  return std::ranges::any_of(models, [](const auto& model) { return model.atomic->has_offsets(); });
}

std::vector<Reach*> LinearSettings::reaches() {
  std::vector<Reach*> all;
  for (const ModelSettings& model : models) {
    std::ranges::copy(model.atomic->reaches(), std::back_inserter(all));
  }
  return all;
}

std::vector<ModelInput> LinearSettings::inputs() const {
  std::vector<ModelInput> all;
  for (const ModelSettings& model : models) {
    std::ranges::copy(model.atomic->inputs(), std::back_inserter(all));
  }
  return all;
}

std::unique_ptr<AtomicModel> LinearSettings::build(const Types& types) const {
  return std::make_unique<LinearModel>(*this, types);
}

}  // namespace deepwell

#include "model.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "boundary.h"
#include "deepwell/atoms/elements.h"
#include "deepwell/formats/checkpoints.h"

namespace deepwell::c {
namespace {

std::vector<deepwell_type> describe_types(const Model& model) {
  const std::vector<std::string>& names = model.types().names;
  const std::vector<double> scales = model.settings().atomic->virtual_scales();
  std::vector<deepwell_type> types(model.type_count());
  for (std::size_t type = 0; type < types.size(); ++type) {
    types[type] = {.name = names.empty() ? nullptr : names[type].c_str(),
                   .mass = names.empty() ? 0 : atomic_mass(names[type]),
                   .contributes = std::ranges::count(model.excluded_types(), type) == 0,
                   .has_spin = !scales.empty() && scales[type] != 0};
  }
  return types;
}

std::int32_t descriptor_width(const Model& model) {
  try {
    return static_cast<std::int32_t>(model.descriptor(Batch()).extent(1).value());
  } catch (const Error&) {
    return 0;
  }
}

void describe_inputs(const Model& model, deepwell_info& info) {
  info.has_default_fparam = info.has_default_charge_spin = true;
  for (const auto& [field, fallback, bounds] : model.settings().atomic->inputs()) {
    const auto width = static_cast<std::int32_t>(field.width);
    if (field.name == "fparam") {
      info.fparam_width = width;
      info.has_default_fparam &= fallback.has_value();
    } else if (field.name == "charge_spin") {
      info.charge_spin_width = width;
      info.has_default_charge_spin &= fallback.has_value();
    } else if (field.name == "aparam") {
      info.aparam_width = width;
    } else if (field.name == "spin") {
      info.spin_width = width;
    }
  }
  info.has_default_fparam &= info.fparam_width > 0;
  info.has_default_charge_spin &= info.charge_spin_width > 0;
}

std::string as_json(ModelSettings settings) {
  return Options::write([&](Options& options) { settings.declare(options); }).dump();
}

}  // namespace
}  // namespace deepwell::c

using deepwell::c::guarded;
using deepwell::c::required;

deepwell_model::deepwell_model(std::unique_ptr<deepwell::Model> loaded,
                               const deepwell::Backend& backend)
    : model(std::move(loaded)),
      backend(backend),
      types(deepwell::c::describe_types(*model)),
      settings(deepwell::c::as_json(model->settings())),
      device(backend.name()) {
  const deepwell::Output& output = model->output();
  info = {.cutoff = model->neighbor_rule().cutoff,
          .type_count = static_cast<std::int32_t>(types.size()),
          .types = types.data(),
          .kind = output.is_energy ? "ener" : output.kind.c_str(),
          .label = output.total.name.c_str(),
          .output_width = static_cast<std::int32_t>(output.total.width),
          .intensive = output.intensive,
          .descriptor_width = deepwell::c::descriptor_width(*model),
          .passes_messages = deepwell::passes_messages(*model),
          .depends_on_first_type = model->depends_on_atom_order(),
          .settings = settings.c_str(),
          .device = device.c_str()};
  deepwell::c::describe_inputs(*model, info);
}

deepwell_status deepwell_load(const char* path, const char* head, const char* device,
                              deepwell_model** model) {
  return guarded([&] {
    required(model, "model") = nullptr;
    const deepwell::Path file = deepwell::find_model(&required(path, "path"));
    const deepwell::Backend& backend = deepwell::backend_for(device == nullptr ? "auto" : device);
    *model = new deepwell_model(deepwell::load_model(file, head == nullptr ? "" : head), backend);
  });
}

void deepwell_free(deepwell_model* model) { delete model; }

const deepwell_info* deepwell_describe(const deepwell_model* model) {
  return model == nullptr ? nullptr : &model->info;
}

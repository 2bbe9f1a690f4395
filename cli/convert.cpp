#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "deepwell/base/log.h"
#include "deepwell/cli/analysis.h"
#include "deepwell/cli/comparison.h"
#include "deepwell/cli/data.h"
#include "deepwell/cli/model_source.h"
#include "deepwell/datasets/fields.h"
#include "deepwell/datasets/systems.h"
#include "deepwell/datasets/writing.h"

// The commands that write a data set.

namespace deepwell::cli {
namespace {

void write_data(const DataTarget& target, std::span<const System> systems,
                std::span<const Field> fields) {
  const std::map<std::string, DataFormat> formats{{"", format_by_suffix(target.path)},
                                                  {"npy", DataFormat::npy},
                                                  {"raw", DataFormat::raw},
                                                  {"hdf5", DataFormat::hdf5},
                                                  {"xyz", DataFormat::xyz}};
  write_systems(target.path, formats.at(target.format), systems, fields);
  std::size_t frames = 0;
  std::set<std::string_view> names;
  for (const System& system : systems) {
    frames += system.frames.size();
    for (const Frame& frame : system.frames) {
      for (const auto& [name, values] : frame.fields) names.insert(name);
    }
  }
  log_info("wrote {} frames with [{}] to {}", frames, fmt::join(names, ", "), target.path);
}

std::set<std::string> unread_names(std::span<const System> systems) {
  std::set<std::string> names;
  for (const System& system : systems) names.insert(system.unread.begin(), system.unread.end());
  return names;
}

/// Those of DeePMD-kit's arrays that are taken only under their exact names. Asking every file for
/// them would misread the keys that other programs write, such as a scalar `magmoms`.
std::vector<Field> rarer_fields(const ConvertArguments& arguments) {
  std::vector<Field> fields{
      {"atom_dipole", 3, true}, {"atom_polarizability", 9, true}, {"atom_dos", 0, true}};
  for (Field& field : fields) {
    field.type_map = arguments.sel_type;
    for (std::size_t type = 0; type < arguments.sel_type.size(); ++type)
      field.selected_types.push_back(static_cast<std::int32_t>(type));
  }
  fields.insert(fields.end(), {{"dipole", 3},
                               {"polarizability", 9},
                               {"dos", 0},
                               {"charge_spin", 2},
                               {"atom_weight", 1, true},
                               {"atom_ener_coeff", 1, true},
                               {"spin", 3, true},
                               magnetic_force_label()});
  return fields;
}

}  // namespace

void convert(const ConvertArguments& arguments) {
  check_unused(arguments.output.path);
  std::vector<Field> fields{energy_label(),  force_label(),    virial_label(), atom_energy_label(),
                            force_weights(), {"numb_copy", 1}, {"fparam", 0},  {"aparam", 0, true}};
  const auto add = [&](const Field& field) {
    if (std::ranges::count(fields, field.name, &Field::name) == 0) fields.push_back(field);
  };
  for (const std::string& name : arguments.keep) add({name, 0});
  for (const std::string& name : arguments.keep_atomic) add({name, 0, true});
  std::vector<System> systems = read_systems(arguments.input, fields);

  const std::size_t asked = fields.size();
  for (const std::string& name : unread_names(systems)) {
    for (const Field& field : rarer_fields(arguments)) {
      if (field.name == datasets::short_name(name)) add(field);
    }
  }
  if (fields.size() > asked) {
    systems.clear();
    systems = read_systems(arguments.input, fields);
  }
  if (const std::set<std::string> left = unread_names(systems); !left.empty()) {
    log_warning("leaving out {}; --keep and --keep-atomic carry numbers over",
                fmt::join(left, ", "));
  }
  for (System& system : systems) {
    if (!arguments.type_map.empty()) apply_type_map(system, arguments.type_map);
  }
  write_data(arguments.output, systems, fields);
}

void label(const LabelArguments& arguments) {
  check_unused(arguments.output.path);
  const std::unique_ptr<Model> model = open_model(arguments.model).model;
  Evaluator evaluator(*model);
  std::vector<Field> predicted = evaluator.fields();
  std::erase_if(predicted, [&](const Field& field) {
    return !arguments.atomic && field.name == model->output().per_atom.name;
  });
  std::vector<Field> fields = model->input_fields();
  std::vector<System> systems = read_for(*model, arguments.data, arguments.model.head, fields);
  for (System& system : systems) {
    for_each_prediction(evaluator, system.frames,
                        [&](std::size_t index, const Prediction& prediction) {
                          Frame& frame = system.frames[index];
                          for (const Field& field : predicted) {
                            if (field.name == virial_label().name && !frame.cell.any_periodic())
                              continue;
                            frame.fields[field.name] = prediction.fields.at(field.name);
                          }
                        });
  }
  fields.insert(fields.end(), predicted.begin(), predicted.end());
  write_data(arguments.output, systems, fields);
}

}  // namespace deepwell::cli

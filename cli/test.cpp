#include <array>
#include <cmath>

#include "deepwell/base/log.h"
#include "deepwell/cli/commands.h"
#include "deepwell/cli/data.h"
#include "deepwell/cli/detail_files.h"
#include "deepwell/formats/checkpoints.h"
#include "deepwell/formats/config_file.h"
#include "deepwell/formats/model_file.h"
#include "deepwell/potential/evaluator.h"

namespace deepwell::cli {
namespace {

/// Something that is compared with its label. Scripts search the log for these exact titles.
struct Quantity {
  std::string_view mae_title, rmse_title, unit;
  DetailFiles::Kind file;
};

enum Which : std::uint8_t {
  energy,
  energy_per_atom,
  force,
  weighted_force,
  virial,
  virial_per_atom,
  stress,
  atom_energy
};

constexpr std::array<Quantity, 8> kQuantities{{
    {"Energy MAE", "Energy RMSE", "eV", {"e", "", "e", 1}},
    {"Energy MAE/Natoms", "Energy RMSE/Natoms", "eV", {"e_peratom", "", "e", 1}},
    {"Force  MAE", "Force  RMSE", "eV/Å", {"f", "", "f", 3}},
    {"Force weighted MAE", "Force weighted RMSE", "eV/Å", {}},
    {"Virial MAE", "Virial RMSE", "eV", {"v", "", "v", 9}},
    {"Virial MAE/Natoms", "Virial RMSE/Natoms", "eV", {"v_peratom", "", "v", 9}},
    {"Stress MAE", "Stress RMSE", "eV/Å^3", {"s", " (eV/Å^3)", "s", 9}},
    {"Atomic ener MAE", "Atomic ener RMSE", "eV", {"ae", "", "ae", 1}},
}};

class ErrorSums {
 public:
  void add(Which which, double error, double weight = 1) {
    Sums& sums = sums_.at(which);
    sums.absolute += weight * std::abs(error);
    sums.squared += weight * error * error;
    sums.count += weight;
  }

  void report() const {
    for (std::size_t which = 0; which < sums_.size(); ++which) {
      const auto [absolute, squared, count] = sums_.at(which);
      const Quantity& quantity = kQuantities.at(which);
      if (count == 0) continue;
      log_info("{:<19}: {:e} {}", quantity.mae_title, absolute / count, quantity.unit);
      log_info("{:<19}: {:e} {}", quantity.rmse_title, std::sqrt(squared / count), quantity.unit);
    }
    log_info("# ----------------------------------------------- ");
  }

 private:
  struct Sums {
    double absolute = 0, squared = 0, count = 0;
  };
  std::array<Sums, kQuantities.size()> sums_;
};

class Tester {
 public:
  Tester(const Model& model, const TestArguments& arguments)
      : evaluator_(model), details_(arguments.detail_file), atomic_(arguments.atomic) {}

  void test(const System& system) {
    constexpr std::size_t kFramesAtOnce = 256;  // Bounds the memory of the predictions.
    log_info("# ---------------output of dp test--------------- ");
    log_info("# testing system : {}", system.name);
    system_errors_ = {};
    for (std::span<const Frame> left = system.frames; !left.empty();) {
      const auto frames = left.first(std::min(kFramesAtOnce, left.size()));
      const std::vector<Prediction> predictions = evaluator_(frames);
      for (std::size_t at = 0; at < frames.size(); ++at)
        compare(system, frames[at], predictions[at]);
      left = left.subspan(frames.size());
    }
    log_info("# number of test data : {} ", system.frames.size());
    system_errors_.report();
  }

  void finish(std::size_t system_count) {
    details_.commit();
    log_info("# ----------weighted average of errors----------- ");
    log_info("# number of systems : {}", system_count);
    all_errors_.report();
  }

 private:
  void compare(const System& system, const Frame& frame, const Prediction& predicted) {
    const auto add = [&](Which which, const Field& field, std::span<const double> prediction,
                         double scale) {
      const std::vector<double>* given = frame.find(field.name);
      const std::span<const double> label = given == nullptr ? std::span<const double>() : *given;
      details_.add(kQuantities.at(which).file, system.name, label, prediction, scale);
      // Like DeePMD-kit, this takes no error of a virial without a cell.
      if (field.name == virial_label().name && !frame.cell.any_periodic()) return;
      for (std::size_t at = 0; at < label.size(); ++at) {
        for (ErrorSums* sums : {&system_errors_, &all_errors_})
          sums->add(which, (prediction[at] - label[at]) * scale);
      }
    };
    const double per_atom = 1 / static_cast<double>(frame.size());
    add(energy, energy_label(), {&predicted.energy, 1}, 1);
    add(energy_per_atom, energy_label(), {&predicted.energy, 1}, per_atom);
    add(force, force_label(), predicted.forces, 1);
    add(virial, virial_label(), predicted.virial, 1);
    add(virial_per_atom, virial_label(), predicted.virial, per_atom);
    if (frame.cell.any_periodic() && frame.cell.volume() > 0 &&
        frame.find(virial_label().name) != nullptr) {
      add(stress, virial_label(), predicted.virial, -1 / frame.cell.volume());
    }
    compare_weighted_forces(frame, predicted);
    if (atomic_) add(atom_energy, atom_energy_label(), predicted.atom_energies, 1);
  }

  void compare_weighted_forces(const Frame& frame, const Prediction& predicted) {
    const std::vector<double>* label = frame.find(force_label().name);
    const std::vector<double>* weights = frame.find(force_weights().name);
    if (label == nullptr || weights == nullptr) return;
    for (std::size_t at = 0; at < label->size(); ++at) {
      for (ErrorSums* sums : {&system_errors_, &all_errors_}) {
        sums->add(weighted_force, predicted.forces[at] - (*label)[at], (*weights)[at / 3]);
      }
    }
  }

  Evaluator evaluator_;
  DetailFiles details_;
  bool atomic_;
  ErrorSums system_errors_, all_errors_;
};

std::vector<System> read_test_data(const TestArguments& arguments, std::span<const Field> fields) {
  if (!arguments.datafile.empty()) {
    const std::string text = read_text(arguments.datafile);
    std::vector<std::string> locations;
    for (const std::string_view line : split(text, '\n')) {
      if (!line.empty()) locations.emplace_back(line);
    }
    if (locations.empty()) throw Error("{} lists no system", arguments.datafile);
    return read_all(locations, fields, arguments.datafile);
  }
  if (arguments.train_data.empty() && arguments.valid_data.empty())
    return read_all({arguments.system}, fields);

  const bool validates = arguments.train_data.empty();
  const Path path = validates ? arguments.valid_data : arguments.train_data;
  const RunSettings run = parse_input(read_config(path), path).training;
  if (validates && !run.validation_data) throw Error("{} has no validation_data", path.string());
  return read_all(validates ? run.validation_data->data.locations() : run.training_data.locations(),
                  fields, path);
}

}  // namespace

void test(const TestArguments& arguments) {
  const std::unique_ptr<Model> model = load_model(find_model(arguments.model), arguments.head);
  std::vector<Field> fields = model->input_fields();
  fields.insert(fields.end(), {energy_label(), force_label(), force_weights(), virial_label()});
  if (arguments.atomic) fields.push_back(atom_energy_label());
  std::vector<System> systems = read_test_data(arguments, fields);
  map_types(systems, model->settings().type_map);

  Rng rng(arguments.rand_seed ? *arguments.rand_seed : fresh_seed());
  Tester tester(*model, arguments);
  for (System& system : systems) {
    if (arguments.shuffle_test) rng.shuffle(std::span(system.frames));
    if (arguments.numb_test > 0)
      system.frames.resize(std::min(arguments.numb_test, system.frames.size()));
    tester.test(system);
  }
  tester.finish(systems.size());
}

}  // namespace deepwell::cli

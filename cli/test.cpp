#include <algorithm>
#include <cmath>

#include "deepwell/base/log.h"
#include "deepwell/cli/commands.h"
#include "deepwell/cli/data.h"
#include "deepwell/cli/model_source.h"
#include "deepwell/cli/test_reports.h"
#include "deepwell/potential/evaluator.h"

namespace deepwell::cli {
namespace {

struct ErrorSums {
  double absolute = 0, squared = 0, count = 0;

  void add(double error, double weight) {
    absolute += weight * std::abs(error);
    squared += weight * error * error;
    count += weight;
  }
};

class Tester {
 public:
  Tester(const Model& model, const TestArguments& arguments)
      : model_(model),
        virtual_scales_(model.settings().atomic->virtual_scales()),
        report_(report_for(model.output(), arguments.atomic)),
        evaluator_(model),
        details_(arguments.detail_file),
        all_errors_(report_.quantities.size()) {}

  /// All that it reads from the frames.
  std::vector<Field> fields() const {
    std::vector<Field> fields = model_.input_fields();
    for (const Quantity& quantity : report_.quantities) {
      for (const Field& field : {quantity.label, quantity.weights.value_or(quantity.label)}) {
        if (std::ranges::count(fields, field.name, &Field::name) == 0) fields.push_back(field);
      }
    }
    return fields;
  }

  void test(const System& system) {
    constexpr std::size_t kFramesAtOnce = 256;  // Bounds the memory of the predictions.
    log_info("# ---------------output of dp test--------------- ");
    log_info("# testing system : {}", system.name);
    details_.start_system(system.name);
    system_errors_.assign(report_.quantities.size(), {});
    const std::span<const Frame> frames = system.frames;
    for (std::size_t done = 0; done < frames.size();) {
      for (const Prediction& predicted :
           evaluator_(frames.subspan(done, std::min(kFramesAtOnce, frames.size() - done)))) {
        for (std::size_t which = 0; which < report_.quantities.size(); ++which) {
          compare(which, frames[done], done, predicted);
        }
        ++done;
      }
    }
    log_info("# number of test data : {} ", frames.size());
    if (std::ranges::all_of(system_errors_,
                            [](const ErrorSums& sums) { return sums.count == 0; })) {
      log_warning("{} has no label '{}' to compare with", system.name,
                  report_.quantities[0].label.name);
    }
    print(system_errors_);
  }

  void finish(std::size_t system_count) {
    details_.commit();
    log_info("# ----------weighted average of errors----------- ");
    log_info("# number of systems : {}", system_count);
    print(all_errors_);
  }

 private:
  bool counts(const Quantity& quantity, std::int32_t type) const {
    if (quantity.needs_spin) return virtual_scales_[type] > 0;
    return !report_.skips_excluded || std::ranges::count(model_.excluded_types(), type) == 0;
  }

  /// The frame's values of a field, without the atoms that do not count. Empty if there are none.
  std::vector<double> counted(const Quantity& quantity, const Frame& frame, const Field& field,
                              const std::vector<double>* values) const {
    if (values == nullptr) return {};
    if (!field.per_atom) return *values;
    std::vector<double> kept;
    for (std::size_t at = 0; at < values->size(); ++at) {
      if (counts(quantity, frame.types[at / field.width])) kept.push_back((*values)[at]);
    }
    return kept;
  }

  /// Zero if the frame has none.
  double divisor(const Quantity& quantity, const Frame& frame) const {
    const auto atoms = static_cast<double>(std::ranges::count_if(
        frame.types, [&](std::int32_t type) { return counts(quantity, type); }));
    switch (quantity.divisor) {
      case Quantity::Divisor::one:
        break;
      case Quantity::Divisor::atoms:
        return atoms;
      case Quantity::Divisor::root_of_atoms:
        return std::sqrt(atoms);
      case Quantity::Divisor::minus_volume:
        return frame.cell.any_periodic() && frame.find(quantity.label.name) != nullptr
                   ? -frame.cell.volume()
                   : 0;
    }
    return 1;
  }

  void compare(std::size_t which, const Frame& frame, std::size_t number,
               const Prediction& predicted) {
    const Quantity& quantity = report_.quantities[which];
    const Field& field = quantity.label;
    const double scale = 1 / divisor(quantity, frame);
    if (std::isinf(scale)) return;
    const std::vector<double> label = counted(quantity, frame, field, frame.find(field.name));
    const std::vector<double> prediction =
        counted(quantity, frame, field, &predicted.fields.at(field.name));
    details_.add(quantity.file, number, label, prediction, scale);

    if (quantity.needs_cell && !frame.cell.any_periodic()) return;
    std::vector<double> weights(label.size() / field.width, 1);
    if (quantity.weights) {
      weights = counted(quantity, frame, *quantity.weights, frame.find(quantity.weights->name));
    }
    for (std::size_t at = 0; at < label.size() && !weights.empty(); ++at) {
      const double error = (prediction[at] - label[at]) * scale;
      system_errors_[which].add(error, weights[at / field.width]);
      if (!quantity.per_system_only) all_errors_[which].add(error, weights[at / field.width]);
    }
  }

  void print(const std::vector<ErrorSums>& errors) const {
    for (std::size_t which = 0; which < errors.size(); ++which) {
      const auto [absolute, squared, count] = errors[which];
      if (count == 0) continue;
      const Quantity& quantity = report_.quantities[which];
      const auto line = [&](const std::string& title, double error) {
        if (title.empty()) return;
        log_info("{:<{}}: {:e}{}{}", title, report_.title_width, error,
                 quantity.unit.empty() ? "" : " ", quantity.unit);
      };
      line(quantity.mae_title, absolute / count);
      line(quantity.rmse_title, std::sqrt(squared / count));
    }
    if (!report_.footer.empty()) log_info("{}", report_.footer);
    log_info("# ----------------------------------------------- ");
  }

  const Model& model_;
  std::vector<double> virtual_scales_;
  Report report_;
  Evaluator evaluator_;
  DetailFiles details_;
  std::vector<ErrorSums> system_errors_, all_errors_;  // [quantity]
};

}  // namespace

void test(const TestArguments& arguments) {
  const std::unique_ptr<Model> model = open_model(arguments.model).model;
  Tester tester(*model, arguments);
  std::vector<System> systems = read_source(arguments.data, arguments.model.head, tester.fields());
  map_types(systems, model->settings().type_map);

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

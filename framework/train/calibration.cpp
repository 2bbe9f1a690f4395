#include "deepwell/train/calibration.h"

#include <Eigen/SVD>
#include <algorithm>
#include <cmath>
#include <map>

#include "deepwell/train/sampler.h"

namespace deepwell {
namespace {

/// The atoms in a batch of the survey. It is not the training's batch, so that the statistics are
/// the same however a batch is split over ranks.
constexpr std::int64_t kSurveyAtoms = 512;

/// Frames spread evenly over each system, so that the statistics need no seed either.
std::vector<const Frame*> sample_frames(std::span<const System> systems, std::int64_t batches) {
  std::vector<const Frame*> sample;
  for (const System& system : systems) {
    const std::int64_t total = std::ssize(system.frames);
    const std::int64_t count =
        std::min(total, std::min(batches, total) * frames_for_atoms(system, kSurveyAtoms));
    for (std::int64_t taken = 0; taken < count; ++taken)
      sample.push_back(&system.frames[taken * total / count]);
  }
  return sample;
}

std::vector<Array> add_up(const Tensors& tensors, FrameList frames, BatchBuilder& builder) {
  Tensors widened;
  std::vector<Array> totals;
  for (const Tensor& tensor : tensors) {
    widened.push_back(cast(tensor, DType::float64));
    totals.emplace_back(DType::float64, tensor.shape().dims());
  }
  Program program(widened);
  for (const FrameList batch : in_batches(frames, kSurveyAtoms)) {
    const std::vector<Array> values = program.run(builder.build(batch));
    for (std::size_t index = 0; index < totals.size(); ++index) {
      const auto total = totals[index].as<double>();
      std::ranges::transform(total, values[index].as<double>(), total.begin(), std::plus());
    }
  }
  return totals;
}

/// All frames of one formula are one equation, for their mean energy.
struct Equation {
  double frames = 0;
  double energy = 0;  // Their sum, eV.
};
using Equations = std::map<Integers, Equation>;  // By the count of each type.

Equations collect_equations(std::span<const System> systems, std::int64_t type_count) {
  Equations equations;
  const auto add = [&](std::span<const std::int32_t> types, double energy) {
    Integers formula(type_count);
    for (const std::int32_t type : types) ++formula[type];
    Equation& equation = equations[formula];
    equation.frames += 1;
    equation.energy += energy;
  };
  for (const System& system : systems) {
    for (const Frame& frame : system.frames) {
      if (const auto* by_atom = frame.find(atom_energy_label().name)) {
        for (std::size_t atom = 0; atom < by_atom->size(); ++atom)
          add({&frame.types[atom], 1}, (*by_atom)[atom]);
      } else if (const auto* energy = frame.find(energy_label().name)) {
        add(frame.types, energy->front());
      }
    }
  }
  return equations;
}

std::vector<std::optional<double>> fixed_offsets(const Model& model) {
  const ModelSettings& settings = model.settings();
  std::vector<std::optional<double>> fixed(model.type_count());
  const FittingSettings* head = settings.atomic->head();
  for (const auto& given :
       {head == nullptr ? fixed : head->fixed_offsets(), settings.preset_energy}) {
    for (std::size_t type = 0; type < given.size(); ++type) {
      if (given[type]) fixed[type] = given[type];
    }
  }
  for (const std::int64_t type : settings.atom_exclude_types) fixed[type] = 0;
  return fixed;
}

}  // namespace

std::vector<double> fit_energy_offsets(const Model& model, std::span<const System> systems) {
  const std::int64_t types = model.type_count();
  const std::vector<std::optional<double>> fixed = fixed_offsets(model);
  const Equations equations = collect_equations(systems, types);

  const std::int64_t rows = std::max<std::int64_t>(1, std::ssize(equations));
  Eigen::MatrixXd counts = Eigen::MatrixXd::Zero(rows, types);
  Eigen::VectorXd energies = Eigen::VectorXd::Zero(rows);
  std::int64_t row = 0;
  for (const auto& [formula, equation] : equations) {
    const double weight = std::sqrt(equation.frames);
    energies(row) = equation.energy / weight;
    for (std::int64_t type = 0; type < types; ++type) {
      const double count = weight * static_cast<double>(formula[type]);
      counts(row, type) = fixed[type] ? 0 : count;
      energies(row) -= count * fixed[type].value_or(0);
    }
    ++row;
  }

  Eigen::JacobiSVD<Eigen::MatrixXd, Eigen::ComputeThinU | Eigen::ComputeThinV> decomposition(
      counts);
  const FittingSettings* head = model.settings().atomic->head();
  decomposition.setThreshold((head == nullptr ? std::nullopt : head->rcond).value_or(1e-12));
  const Eigen::VectorXd solution = decomposition.solve(energies);
  std::vector<double> offsets(types);
  for (std::int64_t type = 0; type < types; ++type)
    offsets[type] = fixed[type].value_or(solution(type));
  return offsets;
}

void calibrate(Model& model, std::span<const System> systems) {
  const std::vector<const Frame*> sample =
      sample_frames(systems, model.settings().data_stat_nbatch);
  for (const Frame* frame : sample) model.check_inputs(*frame);
  const Batch batch;
  model.calibrate({batch, {}}, [&](const Tensors& tensors) {
    BatchBuilder builder = model.batch_builder(batch, model.overflow_when_new());
    return add_up(tensors, sample, builder);
  });
  model.offsets().assign(Array({model.type_count(), 1}, fit_energy_offsets(model, systems)));
}

}  // namespace deepwell

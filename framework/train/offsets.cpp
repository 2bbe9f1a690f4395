#include "deepwell/train/offsets.h"

#include <Eigen/SVD>
#include <algorithm>
#include <cmath>
#include <map>

namespace deepwell {
namespace {

using Row = Eigen::RowVectorXd;
using Matrix = Eigen::Matrix<double, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;

/// Calls `use` with each frame that has the label, and with its values, [row, width].
void for_each_label(std::span<const System> systems, const Field& label,
                    FunctionRef<void(const Frame&, const Eigen::Map<const Matrix>&)> use) {
  for (const System& system : systems) {
    for (const Frame& frame : system.frames) {
      const std::vector<double>* values = frame.find(label.name);
      if (values == nullptr) continue;
      const std::int64_t rows = label.per_atom ? frame.size() : 1;
      if (std::ssize(*values) != rows * label.width) {
        throw Error("{}: {} has {} numbers, not {}", frame.origin, label.name, values->size(),
                    rows * label.width);
      }
      use(frame, {values->data(), static_cast<Eigen::Index>(rows),
                  static_cast<Eigen::Index>(label.width)});
    }
  }
}

/// All frames of one formula are one equation: shares · offsets = their mean label.
struct Equation {
  Row shares;  // [type]
  double frames = 0;
  Row mean, squares;  // [width]; squares of the deviations from the mean, summed.
};

std::vector<Equation> collect_equations(const Model& model, std::span<const System> systems) {
  const Output& output = model.output();
  std::map<std::vector<double>, Equation> by_formula;
  for_each_label(systems, output.total, [&](const Frame& frame, const auto& label) {
    std::vector<double> formula(model.type_count());
    for (const std::int32_t type : frame.types) ++formula.at(type);
    for (const std::int64_t type : model.excluded_types()) formula[type] = 0;
    const Row counts = Row::Map(formula.data(), model.type_count());
    if (counts.sum() == 0) return;

    // One offset for all types is the mean of the labels per atom.
    const bool per_atom = !output.intensive && !output.distinguish_types;
    const Row value = label / (per_atom ? counts.sum() : 1);
    Equation& equation = by_formula[formula];
    if (equation.frames == 0) {
      equation = {.shares = counts / (output.intensive ? counts.sum() : 1),
                  .mean = value,
                  .squares = Row::Zero(value.size())};
      if (!output.distinguish_types) equation.shares = Row::Unit(counts.size(), 0);
    }
    const Row step = value - equation.mean;
    equation.mean += step / ++equation.frames;
    equation.squares += step.cwiseProduct(value - equation.mean);
  });
  std::vector<Equation> equations;
  equations.reserve(by_formula.size());
  for (const auto& [formula, equation] : by_formula) equations.push_back(equation);
  return equations;
}

/// [type, width]
Matrix solve(const Model& model, const std::vector<Equation>& equations, double share_of_fixed) {
  const std::int64_t types = model.type_count();
  const std::int64_t width = model.output().total.width;
  Matrix fixed = Matrix::Zero(types, width);
  Row is_free = Row::Ones(types);
  for (std::int64_t type = 0; type < types; ++type) {
    if (const auto& given = model.fixed_offsets()[type]) {
      fixed.row(type) = share_of_fixed * Row::Map(given->data(), width);
      is_free(type) = 0;
    }
  }
  if (equations.empty()) return fixed;

  Eigen::MatrixXd shares(std::ssize(equations), types);
  Eigen::MatrixXd labels(std::ssize(equations), width);
  for (std::int64_t row = 0; row < std::ssize(equations); ++row) {
    const Equation& equation = equations[row];
    const double weight = std::sqrt(equation.frames);
    shares.row(row) = weight * equation.shares.cwiseProduct(is_free);
    labels.row(row) = weight * (equation.mean - equation.shares * fixed);
  }
  Eigen::JacobiSVD<Eigen::MatrixXd, Eigen::ComputeThinU | Eigen::ComputeThinV> decomposition(
      shares);
  const FittingSettings* head = model.settings().atomic->head();
  decomposition.setThreshold((head == nullptr ? std::nullopt : head->rcond).value_or(1e-12));
  return fixed + is_free.asDiagonal() * Eigen::MatrixXd(decomposition.solve(labels));
}

/// [width]. It is 1 where the offsets explain all, since the loss divides by it.
Row unexplained_deviation(const std::vector<Equation>& equations, const Matrix& offsets) {
  Row total = Row::Zero(offsets.cols());
  Row squares = total;
  Row largest = total;
  double frames = 0;
  for (const Equation& equation : equations) {
    const Row residual = equation.mean - equation.shares * offsets;
    total += equation.frames * residual;
    squares += equation.frames * residual.cwiseAbs2() + equation.squares;
    largest = largest.cwiseMax(equation.mean.cwiseAbs());
    frames += equation.frames;
  }
  Row deviation = Row::Ones(offsets.cols());
  for (std::int64_t at = 0; frames > 0 && at < deviation.size(); ++at) {
    const double found = deviation_from_sums(frames, total(at), squares(at), 0);
    if (found > 1e-12 * largest(at)) deviation(at) = found;
  }
  return deviation;
}

void take_atomic_means(const Model& model, std::span<const System> systems, Matrix& offsets) {
  Matrix totals = Matrix::Zero(offsets.rows(), offsets.cols());
  std::vector<double> counts(offsets.rows());
  for_each_label(systems, model.output().per_atom, [&](const Frame& frame, const auto& labels) {
    for (std::int64_t atom = 0; atom < frame.size(); ++atom) {
      ++counts.at(frame.types[atom]);
      totals.row(frame.types[atom]) += labels.row(atom);
    }
  });
  for (const std::int64_t type : model.excluded_types()) counts[type] = 0;
  for (std::int64_t type = 0; type < offsets.rows(); ++type) {
    if (counts[type] == 0 || model.fixed_offsets()[type]) continue;
    offsets.row(type) = totals.row(type) / counts[type];
  }
}

void store(const Matrix& values, const Array& target) {
  std::copy_n(values.data(), values.size(), target.as<double>().begin());
}

}  // namespace

void fit_offsets(Model& model, std::span<const System> systems) {
  const std::vector<Equation> equations = collect_equations(model, systems);
  Matrix offsets = solve(model, equations, 1);
  if (model.output().standardised) {
    store(unexplained_deviation(equations, offsets).replicate(offsets.rows(), 1),
          model.spreads().array());
  } else {
    take_atomic_means(model, systems, offsets);
  }
  if (!model.output().distinguish_types) offsets = Row(offsets.row(0)).replicate(offsets.rows(), 1);
  store(offsets, model.offsets());
}

void shift_offsets(Model& model, std::span<const System> residuals) {
  Matrix shifts = solve(model, collect_equations(model, residuals), 0);
  take_atomic_means(model, residuals, shifts);
  if (!model.output().distinguish_types) shifts = Row(shifts.row(0)).replicate(shifts.rows(), 1);
  Matrix::Map(model.offsets().as<double>().data(), shifts.rows(), shifts.cols()) += shifts;
}

void impose_fixed_offsets(Model& model) {
  for (std::int64_t type = 0; type < model.type_count(); ++type) {
    if (const auto& given = model.fixed_offsets()[type]) {
      std::ranges::copy(*given, model.offsets().as<double>().begin() + type * std::ssize(*given));
    }
  }
}

}  // namespace deepwell

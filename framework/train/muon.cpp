#include "deepwell/train/muon.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "deepwell/graph/ops.h"

namespace deepwell {
namespace {

/// Where a parameter goes. For Muon, it is read as [count, rows, columns].
struct Route {
  enum class Rule : std::uint8_t { adam, adamw, muon } rule;
  std::int64_t rows = 0, columns = 0;
};

Route route_of(const std::string& path, const Dims& dims, const std::string& mode) {
  using enum Route::Rule;
  const std::string name = last_name(path);
  if (holds_vectors(path)) return {adam};
  if (name.starts_with("adamw_")) return {adamw};

  const bool is_family = name == "weight" && dims.rank() == 3;
  std::vector<std::int64_t> axes;
  for (int axis = is_family ? 1 : 0; axis < dims.rank(); ++axis) {
    if (dims[axis] != 1) axes.push_back(dims[axis]);
  }
  if (axes.size() < 2 || dims.count() == 0) return {adam};
  if (axes.size() > 2 && mode == "2d") return {adamw};
  const std::int64_t columns = axes.back();
  const bool joins_axes = axes.size() > 2 && mode == "flat";
  const std::int64_t rows = joins_axes ? dims.count() / columns : axes[axes.size() - 2];
  return {muon, rows, columns};
}

/// An iteration that takes each singular value s to a s + b s^3 + c s^5.
struct Quintic {
  double a, b, c;
};

/// Eight iterations that raise small values quickly, and two that settle them at 1.
std::vector<Quintic> newton_schulz() {
  std::vector<Quintic> iterations(8, {3.4445, -4.775, 2.0315});
  iterations.resize(10, {2, -1.5, 0.5});
  return iterations;
}

/// Amsel and others, 2025. Each is applied to s / 1.05, so that rounding cannot make it diverge.
std::vector<Quintic> polar_express() {
  std::vector<Quintic> iterations{{8.28721201814563, -23.595886519098837, 17.300387312530933},
                                  {4.107059111542203, -2.9478499167379106, 0.5448431082926601},
                                  {3.9486908534822946, -2.908902115962949, 0.5518191394370137},
                                  {3.3184196573706015, -2.488488024314874, 0.51004894012372},
                                  {2.300652019954817, -1.6689039845747493, 0.4188073119525673}};
  constexpr double kMargin = 1.05;
  for (auto& [a, b, c] : iterations) {
    a /= kMargin;
    b /= std::pow(kMargin, 3);
    c /= std::pow(kMargin, 5);
  }
  return iterations;
}

/// [matrix, row, column] twice, to [matrix, 1, 1].
Tensor inner(const Tensor& a, const Tensor& b) {
  return column(sum(reshape(a * b, {a.extent(0), a.extent(1) * a.extent(2)}), 1, Axis::keep));
}

/// [matrix, row, column], with singular values near 1 in place of its own.
Tensor orthogonalized(const Tensor& matrices, bool enable_gram) {
  constexpr double kEpsilon = 1e-7;
  const std::int64_t rows = matrices.extent(1).value();
  const std::int64_t columns = matrices.extent(2).value();
  const bool express = enable_gram && rows != columns;
  const Tensor norm = sqrt(inner(matrices, matrices));
  Tensor x = matrices / (express ? norm + kEpsilon : maximum(norm, kEpsilon));
  const bool tall = rows > columns;  // The Gram matrix is that of the shorter side.
  for (const auto& [a, b, c] : express ? polar_express() : newton_schulz()) {
    const Tensor gram = matmul(x, x, {.a = tall, .b = !tall});
    const Tensor factor = b * gram + c * matmul(gram, gram);
    x = a * x + (tall ? matmul(x, factor) : matmul(factor, x));
  }
  return x;
}

/// [matrix, 1, 1], from 0 where the gradient opposes the momentum to 1 where they agree.
Tensor agreement(const Tensor& gradient, const Tensor& momentum) {
  const Tensor lengths = sqrt(inner(gradient, gradient)) * sqrt(inner(momentum, momentum));
  const Tensor cosine = inner(gradient, momentum) / maximum(lengths, 1e-12);
  // The logistic function of half the cosine, stretched to that range.
  return clamp(0.5 + tanh(cosine / 4) / (2 * std::tanh(0.25)), 0, 1);
}

/// Parameters whose matrices have one shape. They go through the iterations as one batch.
struct Group {
  std::vector<Trained> parameters;
  std::int64_t count = 0, rows = 0, columns = 0;
  /// The matrices that this process moves. They follow each other, as its shard does.
  Stretch own;

  void add(const Trained& parameter) {
    parameters.push_back(parameter);
    const std::int64_t size = rows * columns;
    if (parameter.own.size() > 0) {
      if (own.size() == 0) own.begin = count + parameter.own.begin / size;
      own.end = count + parameter.own.end / size;
    }
    count += parameter.dims.count() / size;
  }
};

void update_group(OptimizerStep& step, const Group& group, const MuonSettings& settings,
                  const Tensor& rate, double decay) {
  const auto count_in = [&](const Tensor& tensor) {
    return tensor.shape().count().value() / (group.rows * group.columns);
  };
  // The result is only a direction, for which float32 is ample.
  const auto stacked = [&](Tensors parts) {
    for (Tensor& part : parts)
      part = reshape(cast(part, DType::float32), {count_in(part), group.rows, group.columns});
    return concatenate(parts, 0);
  };
  Tensors gradients;
  Tensors momenta;
  for (const Trained& parameter : group.parameters) {
    const Tensor old = step.moment("momentum", parameter);
    if (parameter.own.size() == 0) continue;
    gradients.push_back(parameter.gradient);
    momenta.push_back(old + (1 - settings.momentum) * (parameter.gradient - old));
    step.updates.push_back({old, momenta.back()});
  }
  Tensor score;
  if (settings.magma_muon) {
    score = step.remember(fmt::format("agreement.{}x{}", group.rows, group.columns),
                          Array({group.count, 1, 1}, std::vector(group.count, 0.5F)), group.own);
  }
  if (gradients.empty()) return;
  const Tensor gradient = stacked(gradients);
  const Tensor momentum = stacked(momenta);

  const auto rows = static_cast<double>(group.rows);
  const auto columns = static_cast<double>(group.columns);
  Tensor length = rate * (settings.lr_adjust > 0
                              ? std::sqrt(std::max(1.0, rows / columns))
                              : settings.lr_adjust_coeff * std::sqrt(std::max(rows, columns)));
  if (settings.magma_muon) {
    const Tensor new_score =
        0.9 * reshape(score, {group.own.size(), 1, 1}) + 0.1 * agreement(gradient, momentum);
    step.updates.push_back({score, reshape(new_score, score.shape())});
    length = length * (0.1 + 0.9 * new_score);
  }
  const Tensor look_ahead = gradient + settings.momentum * (momentum - gradient);
  const Tensor moves = length * orthogonalized(look_ahead, settings.enable_gram);

  std::int64_t begin = 0;
  for (const Trained& parameter : group.parameters) {
    if (parameter.own.size() == 0) continue;
    const Tensor& weight = parameter.weight;
    const std::int64_t end = begin + count_in(weight);
    const Tensor move = reshape(slice(moves, 0, begin, end), weight.shape());
    step.updates.push_back({weight, weight * (1 - rate * decay) - move});
    begin = end;
  }
}

}  // namespace

std::int64_t muon_grain(const std::string& path, const Dims& dims, const MuonSettings& settings) {
  const auto [rule, rows, columns] = route_of(path, dims, settings.muon_mode);
  return rule == Route::Rule::muon ? rows * columns : 1;
}

void add_hybrid_muon(OptimizerStep& step, const std::vector<Trained>& parameters,
                     const MuonSettings& settings, Adam adam, double decay) {
  const Tensor rate = adam.rate;
  if (settings.lr_adjust > 0) adam.rate = rate / settings.lr_adjust;
  adam.epsilon = 1e-20;

  std::map<std::pair<std::int64_t, std::int64_t>, Group> groups;
  for (const Trained& parameter : parameters) {
    const auto [rule, rows, columns] = route_of(parameter.path, parameter.dims, settings.muon_mode);
    if (rule != Route::Rule::muon) {
      adam.update(step, parameter, rule == Route::Rule::adamw ? decay : 0);
      continue;
    }
    groups.try_emplace({rows, columns}, Group{.rows = rows, .columns = columns})
        .first->second.add(parameter);
  }
  for (const auto& [shape, group] : groups) update_group(step, group, settings, rate, decay);
}

}  // namespace deepwell

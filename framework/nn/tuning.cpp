#include "deepwell/nn/tuning.h"

#include <fmt/ranges.h>
#include <fnmatch.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "deepwell/nn/hooks.h"
#include "deepwell/runtime/program.h"

namespace deepwell {
namespace {

LowRank low_rank(const LoraSettings& settings, const Array& value, Initializer& initializer) {
  return {value, settings.rank, settings.alpha.value_or(settings.rank), initializer};
}

struct DoraSettings final : LoraSettings {
  Hook make(std::string name, const Array& value, Initializer& initializer) const override {
    return {std::move(name),
            DecomposedLowRank{low_rank(*this, value, initializer), WeightNorm(value)}};
  }
};

struct WeightNormSettings final : Reparameterizer {
  Hook make(std::string name, const Array& value, Initializer& /*initializer*/) const override {
    return {std::move(name), WeightNorm(value)};
  }
};

struct SpectralNormSettings final : Reparameterizer {
  double norm = 1;

  void declare(Options& options) override {
    options("norm", norm, "The largest singular value of each matrix.");
    options.check(norm > 0, "norm", "must be positive");
  }
  Hook make(std::string name, const Array& value, Initializer& initializer) const override {
    return {std::move(name), SpectralNorm(value, norm, initializer)};
  }
};

struct PruningSettings final : Reparameterizer {
  double sparsity = 0.5;

  void declare(Options& options) override {
    options("sparsity", sparsity,
            "The share of each matrix, its smallest entries, that stays zero.");
    options.check(sparsity >= 0 && sparsity < 1, "sparsity", "must be at least 0 and below 1");
  }
  Hook make(std::string name, const Array& value, Initializer& /*initializer*/) const override {
    return {std::move(name), PruningMask(value, sparsity)};
  }
};

std::string unused_name(const Parameter& parameter, const std::string& name) {
  std::string candidate = name;
  for (int number = 2; std::ranges::count(parameter.hooks(), candidate, &Hook::name) > 0;
       ++number) {
    candidate = name + std::to_string(number);
  }
  return candidate;
}

std::vector<std::string> nearest_paths(std::string_view pattern, std::vector<std::string> paths) {
  constexpr std::size_t kShown = 4;
  std::vector<std::string> found;
  while (found.size() < kShown && !paths.empty()) {
    std::erase(paths, found.emplace_back(nearest(pattern, paths)));
  }
  return found;
}

}  // namespace

Registry<Reparameterizer>& Reparameterizer::registry() {
  static auto registry = Registry<Reparameterizer>()
                             .add<LoraSettings>("lora")
                             .add<DoraSettings>("dora")
                             .add<WeightNormSettings>("weight_norm")
                             .add<SpectralNormSettings>("spectral_norm")
                             .add<PruningSettings>("prune");
  return registry;
}

void LoraSettings::declare(Options& options) {
  declare_width(options, "rank", rank, "The rank of the change.");
  options("alpha", alpha, "The change is scaled by alpha / rank. By default it is the rank.");
  options.check(alpha.value_or(1) > 0, "alpha", "must be positive");
}

Hook LoraSettings::make(std::string name, const Array& value, Initializer& initializer) const {
  return {std::move(name), low_rank(*this, value, initializer)};
}

std::vector<NamedParameter> matching_weights(Module& module, const std::string& pattern) {
  std::vector<NamedParameter> found;
  std::vector<std::string> paths;
  for_each_parameter(module, [&](const std::string& path, Parameter& parameter) {
    if (parameter.is_buffer() || !is_floating(parameter.array().dtype())) return;
    paths.push_back(path);
    if (!found.empty() && path.starts_with(found.back().first + '.')) return;
    if (fnmatch(pattern.c_str(), path.c_str(), 0) == 0) found.emplace_back(path, &parameter);
  });
  if (found.empty()) {
    throw Error("the pattern '{}' matches no weight. Near paths are {}", pattern,
                fmt::join(nearest_paths(pattern, paths), ", "));
  }
  return found;
}

std::int64_t reparameterize(const std::vector<NamedParameter>& weights, const Reparameterizer& kind,
                            const std::string& name, std::int64_t seed) {
  std::unordered_map<const Node*, Hook> made;  // By the stored variable.
  std::int64_t count = 0;
  for (const auto& [path, parameter] : weights) {
    if (!kind.accepts(path, parameter->array().dims())) continue;
    const Node* stored = parameter->stored().id();
    if (!made.contains(stored)) {
      const Array value =
          parameter->hooks().empty() ? parameter->array() : evaluate_on_cpu(parameter->value());
      Initializer initializer({.seed = seed},
                              /*stream=*/count * kMaxLayers + parameter->hooks().size());
      made.emplace(stored, within(path, [&] {
                     return kind.make(unused_name(*parameter, name), value, initializer);
                   }));
    }
    within(path, [&] { parameter->attach(made.at(stored)); });
    if (kind.replaces_training()) parameter->set_trainable(false);
    ++count;
  }
  return count;
}

void HookRequest::declare(Options& options) {
  kind.declare(options);
  options.required("match", match,
                   "The paths of the weights, as one pattern or several. * stands for any text. "
                   "`deepwell show MODEL parameters` lists the paths.");
  options("seed", seed, "For the hook's own initial numbers.");
}

void TuningSettings::declare(Options& options) {
  options.sections(
      "reparameterize", reparameterize,
      "Hooks, which are attached in this order. lora and dora freeze the weight that they change.");
  options("freeze", freeze,
          "Patterns of weights that are not trained. One that matches a weight leaves its hooks "
          "alone.");
  options("unfreeze", unfreeze,
          "Patterns of weights that are trained, whatever else says otherwise.");
}

void TuningSettings::apply(Module& module) const {
  for (const HookRequest& request : reparameterize) {
    const auto* single = std::get_if<std::string>(&request.match);
    std::vector<NamedParameter> weights;
    for (const std::string& pattern :
         single != nullptr ? std::vector{*single} : std::get<1>(request.match)) {
      const auto matched =
          within("reparameterize", [&] { return matching_weights(module, pattern); });
      if (std::ranges::none_of(matched, [&](const NamedParameter& weight) {
            return request.kind->accepts(weight.first, weight.second->array().dims());
          })) {
        throw Error("reparameterize: {} fits none of the weights that '{}' matches, such as {} {}",
                    request.kind.type(), pattern, matched[0].first,
                    matched[0].second->array().dims());
      }
      for (const NamedParameter& weight : matched) {
        if (std::ranges::count(weights, weight) == 0) weights.push_back(weight);
      }
    }
    if (weights.empty()) throw Error("reparameterize: match is empty");
    deepwell::reparameterize(weights, *request.kind, request.kind.type(), request.seed);
  }
  for (const bool trainable : {false, true}) {
    for (const std::string& pattern : trainable ? unfreeze : freeze) {
      within(trainable ? "unfreeze" : "freeze", [&] {
        for (const auto& [path, weight] : matching_weights(module, pattern))
          weight->set_trainable(trainable);
      });
    }
  }
}

}  // namespace deepwell

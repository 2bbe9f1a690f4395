#pragma once

#include "deepwell/nn/initializer.h"
#include "deepwell/nn/registry.h"

namespace deepwell {

/// Decides which parameters get a hook, and makes it. What is registered can be named in a
/// configuration.
struct Reparameterizer {
  virtual ~Reparameterizer() = default;
  virtual void declare(Options& /*options*/) {}

  /// It is asked about each weight that a pattern matches.
  virtual bool accepts(std::string_view /*path*/, const Dims& /*dims*/) const { return true; }
  /// `value` is what the parameter gives now, through the hooks that it has already.
  virtual Hook make(std::string name, const Array& value, Initializer& initializer) const = 0;
  /// Whether the hook is meant to train in the place of the stored value, which is then frozen.
  virtual bool replaces_training() const { return false; }

  static Registry<Reparameterizer>& registry();
};

struct LoraSettings : Reparameterizer {
  std::int64_t rank = 8;
  std::optional<double> alpha;

  void declare(Options& options) override;
  bool accepts(std::string_view /*path*/, const Dims& dims) const override {
    return dims.rank() >= 2;
  }
  Hook make(std::string name, const Array& value, Initializer& initializer) const override;
  bool replaces_training() const override { return true; }
};

using NamedParameter = std::pair<std::string, Parameter*>;

/// The weights whose paths match a pattern, in which * stands for any text, dots included, and ?
/// for one character. A pattern that matches a parameter does not reach into that one's hooks, so
/// "descriptor.*" leaves the descriptor's adapters alone, and "*.lora.down" means only them.
/// Throws, with the nearest paths, if there are none.
std::vector<NamedParameter> matching_weights(Module& module, const std::string& pattern);

/// Gives a hook to each of the weights that the reparameterizer accepts, and returns how many did.
/// Tied weights share theirs. A number is added to `name` where it is taken.
std::int64_t reparameterize(const std::vector<NamedParameter>& weights, const Reparameterizer& kind,
                            const std::string& name, std::int64_t seed = 0);

struct HookRequest {
  Choice<Reparameterizer> kind;
  std::variant<std::string, std::vector<std::string>> match;
  std::int64_t seed = 0;

  void declare(Options& options);
};

/// What is attached to a module and, apart from that, what trains.
struct TuningSettings {
  std::vector<HookRequest> reparameterize;
  std::vector<std::string> freeze, unfreeze;

  void declare(Options& options);
  /// In the order of the members.
  void apply(Module& module) const;
};

}  // namespace deepwell

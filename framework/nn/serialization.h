#pragma once

#include <nlohmann/json.hpp>

#include "deepwell/nn/module.h"
#include "deepwell/nn/registry.h"

namespace deepwell {

/// The settings of a module that can be built by name. "mlp" is registered from the start.
struct ModuleSettings {
  virtual ~ModuleSettings() = default;
  virtual void declare(Options& options) = 0;
  virtual std::unique_ptr<Module> build() const = 0;

  static Registry<ModuleSettings>& registry();
};

/// A module's settings and numbers. Dtypes and trainable flags follow from the settings.
struct Record {
  Json config;
  State state;
};

/// `settings` are those that built the module. The record shares the module's arrays.
template <class Settings>
Record serialize(Settings settings, Module& module) {
  return {Options::write([&](Options& options) { settings.declare(options); }), state_of(module)};
}

/// Builds a module with numbers of its own.
template <class Settings = Choice<ModuleSettings>>
auto deserialize(const Record& record) {
  Settings settings;
  Options::read(record.config, [&](Options& options) { settings.declare(options); });
  auto module = settings.build();
  copy_state(record.state, state_of(*module));
  return module;
}

}  // namespace deepwell

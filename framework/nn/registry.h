#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "deepwell/base/error.h"
#include "deepwell/base/options.h"
#include "deepwell/base/text.h"

namespace deepwell {

/// The kinds of something, by the name that configurations give under "type". What is registered is
/// a struct of settings, which declares its options and builds the thing. `Settings`, the base of
/// those structs, has a static registry().
template <class Settings>
class Registry {
 public:
  /// `name` may list other spellings after it: "se_e2_a|se_a".
  template <class Kind>
  Registry& add(std::string_view name) {
    for (const std::string_view spelling : split(name, '|')) {
      const auto create = [] { return std::make_shared<Kind>(); };
      if (!kinds_.emplace(spelling, Entry{std::string(split(name, '|')[0]), create}).second) {
        throw Error("the type '{}' is already registered", spelling);
      }
    }
    return *this;
  }

  std::vector<std::string> names() const {
    std::vector<std::string> names;
    names.reserve(kinds_.size());
    for (const auto& [name, entry] : kinds_) names.push_back(name);
    return names;
  }

  struct Entry {
    std::string name;  // The main spelling.
    std::function<std::shared_ptr<Settings>()> create;
  };

  const Entry& at(const std::string& name) const {
    if (!kinds_.contains(name)) throw Error("the type '{}' is not registered", name);
    return kinds_.at(name);
  }

 private:
  std::map<std::string, Entry> kinds_;
};

/// The settings of one registered kind, chosen by the option "type". Copies share the settings,
/// until one of them reads an input.
template <class Settings>
class Choice {
 public:
  /// No kind yet: an input has to name one.
  Choice() = default;
  /// A kind with its defaults.
  explicit Choice(const std::string& type) { choose(type); }

  void declare(Options& options) {
    std::string type = type_;
    options("type", type, "Which kind it is.");
    if (type.empty()) options.fail("type", "is missing");
    options.check_one_of("type", type, Settings::registry().names());
    if (options.is_reading()) choose(type);
    settings_->declare(options);
  }

  Settings* operator->() const {
    if (!settings_) throw Error("no type has been chosen");
    return settings_.get();
  }
  Settings& operator*() const { return *operator->(); }
  /// The main spelling.
  const std::string& type() const { return type_; }
  auto build() const { return (*this)->build(); }

 private:
  void choose(const std::string& type) {
    const auto& kind = Settings::registry().at(type);
    type_ = kind.name;
    settings_ = kind.create();
  }

  std::string type_;
  std::shared_ptr<Settings> settings_;
};

}  // namespace deepwell

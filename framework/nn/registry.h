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

  const Entry& at(const std::string& name) const { return kinds_.at(name); }

 private:
  std::map<std::string, Entry> kinds_;
};

/// The settings of one registered kind, chosen by the option "type". Copies share the settings.
template <class Settings>
class Choice {
 public:
  /// With a default type, or none if the type is required.
  explicit Choice(std::string type = "") : type_(std::move(type)) {}
  Choice(std::string type, std::shared_ptr<Settings> settings)
      : type_(std::move(type)), settings_(std::move(settings)) {}

  void declare(Options& options) {
    const std::string before = type_;
    options("type", type_, "Which kind it is.");
    if (type_.empty()) options.fail("type", "is missing");
    options.check_one_of("type", type_, Settings::registry().names());
    const auto& kind = Settings::registry().at(type_);
    type_ = kind.name;
    if (!settings_ || type_ != before) settings_ = kind.create();
    settings_->declare(options);
  }

  const std::string& type() const { return type_; }
  Settings* operator->() const { return settings_.get(); }
  auto build() const { return settings_->build(); }

 private:
  std::string type_;
  std::shared_ptr<Settings> settings_;
};

}  // namespace deepwell

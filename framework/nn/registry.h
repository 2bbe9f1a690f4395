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
  struct Entry {
    std::string name;     // The main spelling.
    std::string aliases;  // The others, for the reference.
    std::function<std::shared_ptr<Settings>()> create;
  };

  /// `name` may list other spellings after it: "se_e2_a|se_a".
  template <class Kind>
  Registry& add(std::string_view name) {
    Entry entry{.create = [] { return std::make_shared<Kind>(); }};
    for (const std::string_view spelling : split(name, '|')) {
      if (!positions_.emplace(spelling, kinds_.size()).second) {
        throw Error("the type '{}' is already registered", spelling);
      }
      std::string& list = entry.name.empty() ? entry.name : entry.aliases;
      list.append(list.empty() ? "" : ", ").append(spelling);
    }
    kinds_.push_back(entry);
    return *this;
  }

  /// In the order in which they were added.
  const std::vector<Entry>& kinds() const { return kinds_; }

  /// All spellings.
  std::vector<std::string> names() const {
    std::vector<std::string> names;
    names.reserve(positions_.size());
    for (const auto& [name, position] : positions_) names.push_back(name);
    return names;
  }

  const Entry& at(const std::string& name) const {
    if (!positions_.contains(name)) throw Error("the type '{}' is not registered", name);
    return kinds_[positions_.at(name)];
  }

 private:
  std::vector<Entry> kinds_;
  std::map<std::string, std::size_t> positions_;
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
    if (options.is_describing()) return describe(options);
    std::string type = type_;
    options("type", type, "");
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
  void describe(Options& options) const {
    const Registry<Settings>& registry = Settings::registry();
    std::string kinds;
    for (const auto& kind : registry.kinds()) {
      kinds += (kinds.empty() ? "One of " : ", ") + kind.name;
      if (kind.aliases.empty()) continue;
      kinds += fmt::format(" ({})", kind.aliases);
    }
    std::string type = type_;
    type.empty() ? options.required("type", type, kinds + ".") : options("type", type, kinds + ".");
    if (!options.is_new_registry(&registry)) return;
    for (const auto& kind : registry.kinds()) {
      options.describe_kind(kind.name + "," + kind.aliases,
                            [&](Options& inner) { kind.create()->declare(inner); });
    }
  }

  void choose(const std::string& type) {
    const auto& kind = Settings::registry().at(type);
    type_ = kind.name;
    settings_ = kind.create();
  }

  std::string type_;
  std::shared_ptr<Settings> settings_;
};

}  // namespace deepwell

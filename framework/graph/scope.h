#pragma once

#include <string_view>

namespace deepwell {

struct Node;

/// While one lives, the nodes that this thread makes belong to a module. Their gradients, and what
/// rules turn them into, do too. It changes no result: listings and profiles group by it.
class Scope {
 public:
  /// Inside the present one: "embedding" within "descriptor" is "descriptor.embedding".
  explicit Scope(std::string_view name);
  /// The module of that node, whatever the present one is.
  explicit Scope(const Node& node);
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  ~Scope();

  /// Empty outside all scopes. The text lasts as long as the process.
  static std::string_view current();

 private:
  std::string_view outer_ = current();
};

}  // namespace deepwell

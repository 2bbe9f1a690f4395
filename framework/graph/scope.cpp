#include "deepwell/graph/scope.h"

#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "deepwell/graph/tensor.h"

namespace deepwell {
namespace {

thread_local std::string_view present_scope;

std::string_view interned(std::string path) {
  static std::mutex mutex;
  static std::set<std::string> paths;
  const std::scoped_lock lock(mutex);
  return *paths.insert(std::move(path)).first;
}

}  // namespace

Scope::Scope(std::string_view name) {
  present_scope = interned(std::string(outer_).append(outer_.empty() ? "" : ".").append(name));
}

Scope::Scope(const Node& node) { present_scope = node.scope; }

Scope::~Scope() { present_scope = outer_; }

std::string_view Scope::current() { return present_scope; }

}  // namespace deepwell

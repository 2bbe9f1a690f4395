#include "deepwell/potential/type_masks.h"

#include <algorithm>

#include "deepwell/base/error.h"
#include "deepwell/graph/ops.h"

namespace deepwell {
namespace {

void check_types(const Integers& types, std::int64_t type_count, std::string_view option) {
  for (const std::int64_t type : types) {
    if (type < 0 || type >= type_count) {
      throw Error("{} lists type {}, but types go from 0 to {}", option, type, type_count - 1);
    }
  }
}

}  // namespace

std::vector<bool> listed_types(const Integers& list, std::int64_t type_count,
                               std::string_view option) {
  check_types(list, type_count, option);
  std::vector<bool> listed(type_count);
  for (const std::int64_t type : list) listed[type] = true;
  return listed;
}

std::vector<bool> listed_pairs(const std::vector<Integers>& list, std::int64_t type_count,
                               std::string_view option) {
  std::vector<bool> listed(list.empty() ? 0 : type_count * type_count);
  for (const Integers& pair : list) {
    if (pair.size() != 2) throw Error("{} must list pairs of types", option);
    check_types(pair, type_count, option);
    listed[pair[0] * type_count + pair[1]] = true;
    listed[pair[1] * type_count + pair[0]] = true;
  }
  return listed;
}

Tensor zero_where_listed(const Tensor& rows, const std::vector<bool>& listed, const Tensor& index) {
  if (std::ranges::count(listed, true) == 0) return rows;
  return select(gather(constant(Array({std::ssize(listed), 1}, listed)), index), 0, rows);
}

}  // namespace deepwell

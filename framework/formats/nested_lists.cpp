#include "deepwell/formats/nested_lists.h"

#include <nlohmann/json.hpp>

#include "deepwell/base/error.h"

namespace deepwell {
namespace {

Json nest(const Dims& dims, FunctionRef<Json(std::int64_t)> element, int axis, std::int64_t index) {
  if (axis == dims.rank()) return element(index);
  Json list = Json::array();
  for (std::int64_t row = 0; row < dims[axis]; ++row)
    list.push_back(nest(dims, element, axis + 1, index * dims[axis] + row));
  return list;
}

template <class Number>
Json lists_of(const Array& array) {
  const Array wide = array.converted(dtype_of<Number>());
  const std::span<Number> numbers = wide.as<Number>();
  return to_lists(array.dims(), [&](std::int64_t index) -> Json { return numbers[index]; });
}

void visit(const Json& lists, const Dims& dims, int axis, FunctionRef<void(const Json&)> element) {
  if (axis == dims.rank()) return element(lists);
  if (!lists.is_array() || std::ssize(lists) != dims[axis])
    throw Error("an array has rows of unequal length");
  for (const Json& row : lists) visit(row, dims, axis + 1, element);
}

template <class Number>
Array array_of(const Json& lists, DType dtype, bool (Json::*is_right_kind)() const) {
  Dims dims;
  for (const Json* level = &lists; level->is_array(); level = &level->front()) {
    dims.push_back(std::ssize(*level));
    if (level->empty()) break;
  }
  std::vector<Number> numbers;
  visit(lists, dims, 0, [&](const Json& element) {
    if (!(element.*is_right_kind)())
      throw Error("an array of {} holds {:.60}", dtype, element.dump());
    numbers.push_back(element.get<Number>());
  });
  return Array(dims, numbers).converted(dtype);
}

}  // namespace

Json to_lists(const Dims& dims, FunctionRef<Json(std::int64_t)> element) {
  return nest(dims, element, 0, 0);
}

Json to_lists(const Array& array) {
  if (is_floating(array.dtype())) return lists_of<double>(array);
  return is_integer(array.dtype()) ? lists_of<std::int64_t>(array) : lists_of<bool>(array);
}

Array from_lists(const Json& lists, DType dtype) {
  if (is_floating(dtype)) return array_of<double>(lists, dtype, &Json::is_number);
  if (is_integer(dtype)) return array_of<std::int64_t>(lists, dtype, &Json::is_number_integer);
  return array_of<bool>(lists, dtype, &Json::is_boolean);
}

}  // namespace deepwell

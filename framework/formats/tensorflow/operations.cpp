#include "deepwell/tensorflow/operations.h"

#include <algorithm>

#include "deepwell/base/text.h"
#include "deepwell/tensorflow/extents.h"
#include "deepwell/tensorflow/operations/axes.h"
#include "deepwell/tensorflow/operations/families.h"

namespace deepwell::tensorflow {

const Tensor& Operation::operator[](std::size_t index) {
  if (index >= size()) throw Error("it has {} input(s), and needs more", size());
  if (!inputs_[index].defined()) throw Error("input {} is text, which is not implemented", index);
  asked_ = std::max(asked_, index + 1);
  return inputs_[index];
}

Tensors Operation::inputs(std::optional<std::size_t> count) {
  Tensors list{(*this)[0]};
  while (list.size() < count.value_or(size())) list.push_back((*this)[list.size()]);
  return list;
}

Tensors Operation::alike() {
  Tensors list = inputs();
  check_one_dtype(list);
  for (const Tensor& input : list) align(list[0].shape(), input.shape());
  return list;
}

DType Operation::dtype(std::string_view key, DType fallback) const {
  return node.attributes.contains(key) ? dtype(key) : fallback;
}

std::optional<Array> Operation::known(const Tensor& tensor) { return extents_.value_of(tensor); }

Integers Operation::integers(std::size_t index) {
  constexpr std::int64_t kLongest = 1 << 16;
  const Tensor& input = (*this)[index];
  const Extent count = input.shape().count();
  if (!is_integer(input.dtype()) || (count.is_static() && count.value() > kLongest)) {
    throw Error("input {} is {}, not a short list of integers", index, input.type());
  }
  const std::optional<Array> value = known(input);
  if (!value) throw Error("input {} must be known, so the graph's inputs need values", index);
  // So that no sum of a few overflows. TensorFlow's own lengths are far smaller.
  constexpr std::int64_t kBound = std::int64_t{1} << 40;
  const Array wide = value->converted(DType::int64);
  Integers list;
  list.reserve(wide.size());
  for (const std::int64_t number : wide.as<std::int64_t>()) {
    list.push_back(std::clamp(number, -kBound, kBound));
  }
  return list;
}

std::int64_t Operation::integer(std::size_t index) {
  const Integers list = integers(index);
  if (list.size() != 1) throw Error("input {} has {} numbers, not one", index, list.size());
  return list[0];
}

Extent Operation::extent(const Tensor& scalar) {
  return extents_.extent_of(scalar, fmt::format("{}.length{}", node.name, extent_count_++));
}

Shape Operation::shape(const Tensor& list) {
  Shape lengths;
  for (const Tensor& length : elements(list)) lengths = lengths + Shape{extent(length)};
  return lengths;
}

Extent Operation::unknown_extent(std::string_view label) const {
  return extents_.symbol(fmt::format("{}.{}", node.name, label));
}

void Operation::equate(const Extent& a, const Extent& b) { Extents::equate(a, b); }

void Operation::equate(const Shape& a, const Shape& b) {
  const auto can_match = [](const Extent& x, const Extent& y) {
    return x == y || !x.is_static() || !y.is_static();
  };
  if (!std::ranges::equal(a, b, can_match)) throw Error("the shapes {} and {} must be equal", a, b);
  for (int axis = 0; axis < a.rank(); ++axis) equate(a[axis], b[axis]);
}

void Operation::align(const Shape& a, const Shape& b) {
  for (int axis = -std::min(a.rank(), b.rank()); axis < 0; ++axis) {
    const bool is_open = !a[axis].is_static() || !b[axis].is_static();
    if (is_open && a[axis] != 1 && b[axis] != 1) equate(a[axis], b[axis]);
  }
}

void Operation::check_inputs_used() const {
  if (asked_ < size()) throw Error("it has {} input(s), and takes {}", size(), asked_);
}

const Operations& Operations::standard() {
  static const Operations all = [] {
    Operations operations;
    for (const auto add_family : {add_sources, add_arithmetic, add_layout, add_slicing,
                                  add_indexing, add_reductions, add_products}) {
      add_family(operations);
    }
    return operations;
  }();
  return all;
}

Operations& Operations::add(std::string_view names, const Mapping& mapping) {
  for (const std::string_view name : split(names, '|')) mappings_[std::string(name)] = mapping;
  return *this;
}

Operations& Operations::add(std::string_view names, std::function<Tensor(Operation&)> mapping) {
  return add(names, [one = std::move(mapping)](Operation& op) { return Tensors{one(op)}; });
}

const Operations::Mapping* Operations::find(std::string_view name) const {
  const auto entry = mappings_.find(name);
  return entry == mappings_.end() ? nullptr : &entry->second;
}

std::vector<std::string> Operations::names() const {
  std::vector<std::string> list;
  list.reserve(mappings_.size());
  for (const auto& [name, mapping] : mappings_) list.push_back(name);
  return list;
}

}  // namespace deepwell::tensorflow

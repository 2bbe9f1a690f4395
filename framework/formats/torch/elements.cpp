#include "deepwell/formats/torch/elements.h"

#include <array>
#include <bit>
#include <cstring>

#include "deepwell/base/error.h"

namespace deepwell::torch {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class Stored, class Wide>
void widen(std::span<const std::byte> stored, const Array& array) {
  for (const std::byte* next = stored.data(); Wide& element : array.as<Wide>()) {
    Stored number{};
    std::memcpy(&number, next, sizeof(number));
    element = static_cast<Wide>(+number);
    next += sizeof(number);
  }
}

template <class Stored, class Wide>
constexpr ElementType widened(std::string_view storage_class, std::string_view torch_name,
                              std::string_view numpy_code) {
  return {storage_class,  torch_name,       numpy_code,
          sizeof(Stored), dtype_of<Wide>(), widen<Stored, Wide>};
}

constexpr std::array kTypes = {
    ElementType{"torch.DoubleStorage", "torch.float64", "f8", 8, DType::float64},
    ElementType{"torch.FloatStorage", "torch.float32", "f4", 4, DType::float32},
    ElementType{"torch.HalfStorage", "torch.float16", "f2", 2, DType::float16},
    ElementType{"torch.BFloat16Storage", "torch.bfloat16", "", 2, DType::bfloat16},
    ElementType{"torch.LongStorage", "torch.int64", "i8", 8, DType::int64},
    ElementType{"torch.IntStorage", "torch.int32", "i4", 4, DType::int32},
    widened<std::int16_t, std::int32_t>("torch.ShortStorage", "torch.int16", "i2"),
    widened<std::int8_t, std::int32_t>("torch.CharStorage", "torch.int8", "i1"),
    widened<std::uint8_t, std::int32_t>("torch.ByteStorage", "torch.uint8", "u1"),
    widened<std::uint16_t, std::int32_t>("", "torch.uint16", "u2"),
    widened<std::uint32_t, std::int64_t>("", "torch.uint32", "u4"),
    widened<std::uint8_t, bool>("torch.BoolStorage", "torch.bool", "b1")};

}  // namespace

const ElementType& ElementType::named(std::string_view name) {
  for (const ElementType& type : kTypes) {
    if (name == type.storage_class || name == type.torch_name || name == type.numpy_code) {
      if (!name.empty()) return type;
    }
  }
  throw Error("numbers of the type {:?} are not implemented", name);
}

Array ElementType::read(std::int64_t count, FunctionRef<void(std::span<std::byte>)> fill) const {
  Array array;
  array.reset(dtype, {count});
  if (widen == nullptr) {
    fill(array.bytes());
  } else {
    std::vector<std::byte> stored(count * size);
    fill(stored);
    widen(stored, array);
  }
  return array;
}

bool Placement::is_contiguous() const {
  for (int axis = 0; axis < dims.rank(); ++axis) {
    if (dims[axis] > 1 && strides[axis] != dims.count(axis + 1)) return false;
  }
  return true;
}

Array Placement::select_from(const Array& list) const {
  if (strides.rank() != dims.rank()) throw Error("shape {} has the strides {}", dims, strides);
  if (dims.count() == 0) return {list.dtype(), dims};
  auto last = static_cast<double>(offset);  // A double, which cannot wrap around.
  for (int axis = 0; axis < dims.rank(); ++axis)
    last += static_cast<double>(dims[axis] - 1) * static_cast<double>(strides[axis]);
  if (offset < 0 || last >= static_cast<double>(list.size())) {
    throw Error("shape {} with strides {} at offset {} reaches outside its {} stored numbers", dims,
                strides, offset, list.size());
  }
  if (is_contiguous()) return list.view(dims, offset);

  Array copy(list.dtype(), dims);
  const std::int64_t size = byte_size(list.dtype());
  const std::byte* source = list.bytes().data();
  std::byte* target = copy.bytes().data();
  for (std::int64_t index = 0, count = copy.size(); index < count; ++index) {
    std::int64_t position = offset;
    std::int64_t rest = index;
    for (int axis = dims.rank() - 1; axis >= 0; --axis) {
      position += rest % dims[axis] * strides[axis];
      rest /= dims[axis];
    }
    std::memcpy(target + index * size, source + position * size, size);
  }
  return copy;
}

}  // namespace deepwell::torch

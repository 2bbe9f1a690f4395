#include "deepwell/formats/torch/numpy.h"

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <nlohmann/json.hpp>

#include "deepwell/base/text.h"
#include "deepwell/formats/nested_lists.h"
#include "deepwell/formats/torch/elements.h"

namespace deepwell::torch {
namespace {

/// NumPy 2 renamed the module.
bool calls(const Value& value, std::string_view function) {
  const std::string name = value.class_name();
  return value.kind == Value::Kind::object &&
         (name == fmt::format("numpy.core.multiarray.{}", function) ||
          name == fmt::format("numpy._core.multiarray.{}", function));
}

const Value& state_of(const Value& object) {
  if (object.state == nullptr) throw Error("a NumPy value has no content");
  return *object.state;
}

/// Protocol 2 has no bytes. It writes a call that encodes a string as Latin-1.
std::string bytes_of(const Value& value) {
  if (value.kind == Value::Kind::bytes) return std::string(value.text);
  if (value.arguments().as_list().empty()) return "";
  std::string bytes;
  int high_bits = 0;
  for (const unsigned char unit : value.arguments()[0].as_text()) {
    if (unit < 0xc0) bytes += static_cast<char>(unit < 0x80 ? unit : high_bits | (unit & 0x3f));
    high_bits = unit << 6;
  }
  return bytes;
}

/// UTF-8, from UTF-32 that is padded with zeros.
std::string to_utf8(std::string_view bytes) {
  std::u32string letters(bytes.size() / 4, 0);
  std::memcpy(letters.data(), bytes.data(), 4 * letters.size());
  std::erase(letters, 0);
  return std::filesystem::path(letters).string();
}

Placement place(const Dims& dims, bool first_axis_fastest) {
  Placement placement{0, dims, {}};
  Dims before;
  for (int axis = 0; axis < dims.rank(); ++axis) {
    placement.strides.push_back(first_axis_fastest ? before.count() : dims.count(axis + 1));
    before.push_back(dims[axis]);
  }
  return placement;
}

Json decode(const Value& dtype, const Value& data, const Placement& placement,
            Allowance& allowance) {
  const std::string_view code = dtype.arguments()[0].as_text();
  if (state_of(dtype)[1].as_text() == ">") throw Error("big-endian numbers are not implemented");
  const bool is_text = code.starts_with('U') && placement.is_contiguous();
  const std::int64_t size = is_text ? 4 * std::int64_t{to_number<int>(code.substr(1)).value_or(-1)}
                                    : ElementType::named(code).size;
  const std::string bytes = bytes_of(data);
  allowance.spend(bytes.size());
  const std::int64_t count = placement.dims.count();
  if (Dims{count, size}.count() != std::ssize(bytes))
    throw Error("a NumPy array of shape {} has {} bytes", placement.dims, bytes.size());
  spend_on_lists(allowance, placement.dims);
  if (is_text) {
    return to_lists(placement.dims, [&](std::int64_t index) -> Json {
      return to_utf8(std::string_view(bytes).substr(index * size, size));
    });
  }
  const Array list = ElementType::named(code).read(count, [&](std::span<std::byte> target) {
    std::ranges::copy(std::as_bytes(std::span(bytes)), target.begin());
  });
  return to_lists(placement.select_from(list));
}

}  // namespace

Dims to_dims(const Value& list) {
  Dims dims;
  for (const Value* length : list.as_list()) dims.push_back(length->as_integer());
  return dims;
}

bool is_numpy(const Value& value) { return calls(value, "scalar") || calls(value, "_reconstruct"); }

Json numpy_to_json(const Value& value, Allowance& allowance) {
  if (calls(value, "scalar"))
    return decode(value.arguments()[0], value.arguments()[1], {}, allowance);
  const Value& state = state_of(value);  // Version, shape, dtype, whether Fortran's order, bytes.
  return decode(state[2], state[4], place(to_dims(state[1]), state[3].integer != 0), allowance);
}

}  // namespace deepwell::torch

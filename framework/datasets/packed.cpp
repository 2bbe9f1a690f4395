#include "deepwell/datasets/packed.h"

#include <fmt/ranges.h>

#include <optional>
#include <span>

#include "deepwell/base/error.h"
#include "deepwell/datasets/npy.h"

namespace deepwell::datasets {
namespace {

std::optional<std::string_view> bytes_of(const msgpack_object& value) {
  if (value.type == MSGPACK_OBJECT_STR) return {{value.via.str.ptr, value.via.str.size}};
  if (value.type == MSGPACK_OBJECT_BIN) return {{value.via.bin.ptr, value.via.bin.size}};
  return std::nullopt;
}

std::string_view text_of(const msgpack_object& value) {
  if (const auto bytes = bytes_of(value)) return *bytes;
  throw Error("a string was expected");
}

std::span<const msgpack_object> items_of(const msgpack_object& value) {
  if (value.type != MSGPACK_OBJECT_ARRAY) throw Error("a list was expected");
  return {value.via.array.ptr, value.via.array.size};
}

const msgpack_object* find(const msgpack_object& map, std::string_view key) {
  for (const msgpack_object_kv& entry : std::span(map.via.map.ptr, map.via.map.size)) {
    if (bytes_of(entry.key) == key && entry.val.type != MSGPACK_OBJECT_NIL) return &entry.val;
  }
  return nullptr;
}

NumericArray numpy_array(const msgpack_object& map) {
  const msgpack_object* type = find(map, "type");
  const msgpack_object* data = find(map, "data");
  if (type == nullptr || data == nullptr) throw Error("an array needs a type and data");
  NumericArray array = parse_numbers(text_of(*type), text_of(*data));
  const msgpack_object* shape = find(map, "shape");
  if (shape == nullptr) return array;
  array.shape.clear();
  double count = 1;  // A double, which cannot wrap around.
  for (const msgpack_object& extent : items_of(*shape)) {
    if (extent.type != MSGPACK_OBJECT_POSITIVE_INTEGER) throw Error("the shape is not of counts");
    array.shape.push_back(extent.via.i64);
    count *= static_cast<double>(extent.via.u64);
  }
  if (count != static_cast<double>(array.values.size()))
    throw Error("shape ({}) is not that of {} numbers", fmt::join(array.shape, ", "),
                array.values.size());
  return array;
}

/// The library limits the depth.
NumericArray numbers_of(const msgpack_object& value) {
  switch (value.type) {
    case MSGPACK_OBJECT_BOOLEAN:
      return {{}, {value.via.boolean ? 1.0 : 0.0}};
    case MSGPACK_OBJECT_POSITIVE_INTEGER:
      return {{}, {static_cast<double>(value.via.u64)}};
    case MSGPACK_OBJECT_NEGATIVE_INTEGER:
      return {{}, {static_cast<double>(value.via.i64)}};
    case MSGPACK_OBJECT_FLOAT32:
    case MSGPACK_OBJECT_FLOAT64:
      return {{}, {value.via.f64}};
    case MSGPACK_OBJECT_MAP:
      return numpy_array(value);
    case MSGPACK_OBJECT_ARRAY: {
      NumericArray joined{{value.via.array.size}, {}};
      for (const msgpack_object& item : items_of(value)) {
        const std::vector<double> part = numbers_of(item).values;
        joined.values.insert(joined.values.end(), part.begin(), part.end());
      }
      // Rows are told apart, so that a transposed list is noticed.
      const std::int64_t rows = joined.shape[0];
      if (rows > 0) joined.shape.push_back(std::ssize(joined.values) / rows);
      return joined;
    }
    default:
      throw Error("numbers were expected");
  }
}

}  // namespace

PackedMap::PackedMap(std::string_view bytes)
    : unpacked_(new msgpack_unpacked{}, [](msgpack_unpacked* unpacked) {
        msgpack_unpacked_destroy(unpacked);
        delete unpacked;
      }) {
  if (msgpack_unpack_next(unpacked_.get(), bytes.data(), bytes.size(), nullptr) !=
          MSGPACK_UNPACK_SUCCESS ||
      unpacked_->data.type != MSGPACK_OBJECT_MAP) {
    throw Error("the entry is damaged, or not a MessagePack map");
  }
}

bool PackedMap::contains(std::string_view key) const {
  return find(unpacked_->data, key) != nullptr;
}

std::vector<std::string_view> PackedMap::keys() const {
  const msgpack_object_map& map = unpacked_->data.via.map;
  std::vector<std::string_view> keys;
  for (const msgpack_object_kv& entry : std::span(map.ptr, map.size)) {
    const bool is_text =
        entry.key.type == MSGPACK_OBJECT_STR || entry.key.type == MSGPACK_OBJECT_BIN;
    if (is_text && entry.val.type != MSGPACK_OBJECT_NIL) keys.push_back(text_of(entry.key));
  }
  return keys;
}

const msgpack_object& PackedMap::at(std::string_view key) const {
  if (const msgpack_object* value = find(unpacked_->data, key)) return *value;
  throw Error("it is missing");
}

std::string PackedMap::text(std::string_view key) const {
  return within(key, [&] { return std::string(text_of(at(key))); });
}

std::vector<std::string> PackedMap::words(std::string_view key) const {
  return within(key, [&] {
    const auto items = items_of(at(key));
    std::vector<std::string> words;
    words.reserve(items.size());
    for (const msgpack_object& item : items) words.emplace_back(text_of(item));
    return words;
  });
}

NumericArray PackedMap::numbers(std::string_view key) const {
  return within(key, [&] { return numbers_of(at(key)); });
}

}  // namespace deepwell::datasets

#pragma once

#include <msgpack.h>

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "deepwell/datasets/numeric_array.h"

namespace deepwell::datasets {

/// A MessagePack map. Its keys may be strings or, as msgpack-numpy writes them, bytes.
class PackedMap {
 public:
  /// The object refers to `bytes`.
  explicit PackedMap(std::string_view bytes);

  /// An entry that is nil does not count.
  bool contains(std::string_view key) const;

  std::vector<std::string_view> keys() const;

  // These throw if the entry is missing or of another kind.
  std::string text(std::string_view key) const;
  std::vector<std::string> words(std::string_view key) const;
  /// From a number, a NumPy array as {type, data, shape}, or lists of those.
  NumericArray numbers(std::string_view key) const;

 private:
  const msgpack_object& at(std::string_view key) const;

  std::shared_ptr<msgpack_unpacked> unpacked_;
};

}  // namespace deepwell::datasets

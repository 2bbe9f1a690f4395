#pragma once

#include <zip.h>

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "deepwell/base/files.h"

/// Pieces of pickles. Each leaves one value on the stack.
namespace deepwell::testing::pickles {

template <class Number>
std::string bytes_of(const std::vector<Number>& numbers) {
  return {reinterpret_cast<const char*>(numbers.data()), numbers.size() * sizeof(Number)};
}

inline std::string text(const std::string& letters) {
  return "X" + bytes_of<std::int32_t>({static_cast<std::int32_t>(letters.size())}) + letters;
}

inline std::string integer(std::int64_t number) {
  return "\x8a\x08" + bytes_of<std::int64_t>({number});
}

inline std::string real(double number) {
  std::string bytes = bytes_of<double>({number});
  std::ranges::reverse(bytes);
  return "G" + bytes;
}

inline std::string tuple(const std::string& items) { return "(" + items + "t"; }
inline std::string list(const std::string& items) { return "](" + items + "e"; }
inline std::string dict(const std::string& entries) { return "}(" + entries + "u"; }

inline std::string integers(const std::vector<std::int64_t>& numbers) {
  std::string items;
  for (const std::int64_t number : numbers) items += integer(number);
  return tuple(items);
}

inline std::string global(const std::string& module, const std::string& name) {
  return "c" + module + "\n" + name + "\n";
}

inline std::string call(const std::string& module, const std::string& name,
                        const std::string& arguments = "") {
  return global(module, name) + tuple(arguments) + "R";
}

inline std::string ordered_dict(const std::string& entries) {
  return call("collections", "OrderedDict") + "(" + entries + "u";
}

inline std::string tensor(const std::string& type, const std::string& key, std::int64_t offset,
                          const std::vector<std::int64_t>& shape,
                          const std::vector<std::int64_t>& strides) {
  const std::string storage = tuple(text("storage") + global("torch", type + "Storage") +
                                    text(key) + text("cuda:0") + integer(0));
  return call("torch._utils", "_rebuild_tensor_v2",
              storage + "Q" + integer(offset) + integers(shape) + integers(strides) + "\x89" +
                  ordered_dict(""));
}

/// Writes a PyTorch archive of one value, and of storages by their keys.
inline void write_archive(const Path& path, const std::string& value,
                          const std::map<std::string, std::string>& storages,
                          int compression = ZIP_CM_STORE) {
  std::map<std::string, std::string> entries{{"model/data.pkl", "\x80\x02" + value + "."}};
  for (const auto& [key, bytes] : storages) entries["model/data/" + key] = bytes;
  zip_t* archive = zip_open(path.c_str(), ZIP_CREATE | ZIP_TRUNCATE, nullptr);
  for (const auto& [name, bytes] : entries) {
    const auto index = zip_file_add(archive, name.c_str(),
                                    zip_source_buffer(archive, bytes.data(), bytes.size(), 0), 0);
    zip_set_file_compression(archive, index, compression, 0);
  }
  if (zip_close(archive) != 0) throw_write_error(path);
}

}  // namespace deepwell::testing::pickles

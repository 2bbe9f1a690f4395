#include "deepwell/formats/dw_file.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "deepwell/formats/json_text.h"

namespace deepwell {
namespace {

static_assert(std::endian::native == std::endian::little, "safetensors files are little-endian");

constexpr int kFormatVersion = 1;
constexpr std::size_t kLengthBytes = sizeof(std::uint64_t);

/// In the order of DType.
constexpr std::array<std::string_view, 7> kDTypeNames{"BOOL", "I32", "I64", "F16",
                                                      "BF16", "F32", "F64"};

std::string_view dtype_name(DType dtype) { return kDTypeNames.at(static_cast<std::size_t>(dtype)); }

std::string_view as_text(const Array& array) {
  return {reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size()};
}

std::uint64_t header_length(std::string_view bytes) {
  std::uint64_t length = 0;
  std::memcpy(&length, bytes.data(), kLengthBytes);
  return length;
}

/// Takes the array's bytes from `data`. `unclaimed` keeps overlapping arrays from multiplying them.
Array parse_array(const Json& entry, std::string_view data, std::size_t& unclaimed) {
  const auto* name = std::ranges::find(kDTypeNames, entry.at("dtype").get<std::string>());
  if (name == kDTypeNames.end())
    throw Error("the dtype {} is not supported", entry.at("dtype").dump());
  const auto dtype = static_cast<DType>(name - kDTypeNames.begin());
  Dims dims;
  for (const Json& length : entry.at("shape")) dims.push_back(length.get<std::int64_t>());

  const auto [begin, end] = entry.at("data_offsets").get<std::pair<std::uint64_t, std::uint64_t>>();
  if (begin > end || end > data.size() || end - begin > unclaimed)
    throw Error("the file is cut off or damaged");
  if (std::cmp_not_equal(end - begin, Dims{dims.count(), byte_size(dtype)}.count())) {
    throw Error("{} bytes are not a {}{}", end - begin, dtype, dims);
  }
  unclaimed -= end - begin;
  Array array;
  array.reset(dtype, dims);
  std::ranges::copy(std::as_bytes(std::span(data.substr(begin, end - begin))),
                    array.bytes().begin());
  return array;
}

}  // namespace

std::string checksum(std::string_view config, const State& state) {
  XXH3_state_t hash;
  XXH3_128bits_reset(&hash);
  const auto add = [&](std::string_view bytes) {
    XXH3_128bits_update(&hash, bytes.data(), bytes.size());
  };
  add(config);
  for (const auto& [path, array] : state) {
    add(fmt::format("\n{} {} {}\n", path, dtype_name(array.dtype()), array.dims()));
    add(as_text(array));
  }
  const XXH128_hash_t digest = XXH3_128bits_digest(&hash);
  return fmt::format("xxh3-128:{:016x}{:016x}", digest.high64, digest.low64);
}

void write_dw(const Record& record, FunctionRef<void(std::string_view)> write) {
  const std::string config = record.config.dump();
  Json header{{"__metadata__",
               {{"format", "deepwell"},
                {"version", std::to_string(kFormatVersion)},
                {"config", config},
                {"checksum", checksum(config, record.state)}}}};

  // Wider types first: every array is then aligned, with no gaps, which safetensors forbids.
  std::vector<std::pair<std::string, Array>> arrays(record.state.begin(), record.state.end());
  std::ranges::stable_sort(arrays, std::greater(),
                           [](const auto& entry) { return byte_size(entry.second.dtype()); });
  std::size_t offset = 0;
  for (const auto& [name, array] : arrays) {
    header[name] = {{"dtype", dtype_name(array.dtype())},
                    {"shape", Integers(array.dims().begin(), array.dims().end())},
                    {"data_offsets", {offset, offset + array.bytes().size()}}};
    offset += array.bytes().size();
  }
  std::string text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');

  const auto length = std::bit_cast<std::array<char, kLengthBytes>>(std::uint64_t{text.size()});
  write({length.data(), length.size()});
  write(text);
  for (const auto& [name, array] : arrays) write(as_text(array));
}

void write_dw(const Path& path, const Record& record) {
  AtomicFile file(path);
  write_dw(record, [&](std::string_view bytes) { file.write(bytes); });
  file.commit();
}

bool looks_like_dw(std::string_view start) {
  constexpr std::uint64_t kMaxHeader = 100'000'000;  // The limit of safetensors.
  return start.size() > kLengthBytes && start[kLengthBytes] == '{' &&
         header_length(start) <= kMaxHeader;
}

Record parse_dw(std::string_view bytes) {
  if (!looks_like_dw(bytes) || header_length(bytes) > bytes.size() - kLengthBytes) {
    throw Error("the file is cut off or damaged");
  }
  const Json header = within("its header is damaged", [&] {
    return parse_json(bytes.substr(kLengthBytes, header_length(bytes)));
  });
  const Json metadata = header.value("__metadata__", Json::object());
  if (!metadata.is_object() || metadata.value("format", "") != "deepwell") {
    throw Error("it is a safetensors file, but not one of Deepwell's");
  }
  if (const std::string version = metadata.value("version", "none");
      version != std::to_string(kFormatVersion)) {
    throw Error("it has format version {}, and this release reads version {}; use a newer Deepwell",
                version, kFormatVersion);
  }

  State state;
  const std::string_view data = bytes.substr(kLengthBytes + header_length(bytes));
  std::size_t unclaimed = data.size();
  for (const auto& item : header.items()) {
    if (item.key() == "__metadata__") continue;
    state[item.key()] =
        within(item.key(), [&] { return parse_array(item.value(), data, unclaimed); });
  }
  const std::string config = metadata.value("config", "");
  if (checksum(config, state) != metadata.value("checksum", "")) {
    throw Error("the file is damaged: its checksum does not match");
  }
  return {parse_json(config), std::move(state)};
}

}  // namespace deepwell

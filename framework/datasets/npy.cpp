#include "deepwell/datasets/npy.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <ranges>

#include "deepwell/base/error.h"
#include "deepwell/datasets/text.h"

namespace deepwell {
namespace {

using datasets::excerpt;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kMaxAxes = 64;        // NumPy's own limit.
constexpr std::size_t kMaxHeader = 65'535;  // Bytes. NumPy reads up to 10,000.

template <class Number>
double decode(const char* bytes, std::endian order) {
  std::array<char, sizeof(Number)> copy{};
  std::memcpy(copy.data(), bytes, copy.size());
  if (order != std::endian::native) std::ranges::reverse(copy);
  return static_cast<double>(std::bit_cast<Number>(copy));
}

/// IEEE binary16: a sign, five bits of exponent and ten of fraction.
double decode_half(const char* bytes, std::endian order) {
  const auto bits = static_cast<int>(decode<std::uint16_t>(bytes, order));
  const int exponent = (bits >> 10) & 31;
  const int fraction = bits & 1023;
  const double sign = (bits >> 15) == 0 ? 1 : -1;
  if (exponent == 0) return sign * std::ldexp(fraction, -24);
  if (exponent < 31) return sign * std::ldexp(1024 + fraction, exponent - 25);
  using Limits = std::numeric_limits<double>;
  return fraction == 0 ? sign * Limits::infinity() : Limits::quiet_NaN();
}

struct NumberType {
  char kind;
  std::int64_t size;  // Bytes.
  double (*decode)(const char*, std::endian);
};

template <class Number>
constexpr NumberType stored_as(char kind) {
  return {kind, sizeof(Number), decode<Number>};
}

constexpr std::array kNumberTypes = {
    NumberType{'f', 2, decode_half}, stored_as<float>('f'),         stored_as<double>('f'),
    stored_as<long double>('f'),     stored_as<std::int8_t>('i'),   stored_as<std::int16_t>('i'),
    stored_as<std::int32_t>('i'),    stored_as<std::int64_t>('i'),  stored_as<std::uint8_t>('u'),
    stored_as<std::uint16_t>('u'),   stored_as<std::uint32_t>('u'), stored_as<std::uint64_t>('u'),
    stored_as<std::uint8_t>('b')};

struct Header {
  NumberType type;
  std::endian order;
  bool fortran_order;
  std::vector<std::int64_t> shape;
};

/// Removes the first `count` bytes and returns them.
std::string_view take(std::string_view& bytes, std::size_t count) {
  if (bytes.size() < count) throw Error("the file is cut off within its header");
  const std::string_view taken = bytes.substr(0, count);
  bytes.remove_prefix(count);
  return taken;
}

/// The words of one value in the header's Python dictionary, up to one of the characters `ends`.
datasets::Words lookup(std::string_view dictionary, std::string_view key, std::string_view ends) {
  const auto begin = dictionary.find(key);
  const auto end = dictionary.find_first_of(ends, begin);
  if (end == std::string_view::npos) throw Error("the header gives no {}", key);
  // Python 2 wrote an L after long integers.
  return split(dictionary.substr(begin, end - begin).substr(key.size()), " '\":(,L",
               EmptyParts::drop);
}

/// From a code such as "<f8".
Header parse_dtype(std::string_view descr) {
  const auto* type = std::ranges::find_if(kNumberTypes, [&](const NumberType& known) {
    return descr.find_first_of("<>|=") == 0 &&
           descr.substr(1) == fmt::format("{}{}", known.kind, known.size);
  });
  if (type == kNumberTypes.end()) {
    throw Error("the dtype {} is neither a float nor an integer", excerpt(descr));
  }
  return {.type = *type, .order = descr[0] == '>' ? std::endian::big : std::endian::little};
}

/// "<f8" for "float64". A code stays as it is.
std::string dtype_code(std::string_view name) {
  if (name == "bool") return "|b1";
  for (const std::string_view kind : {"float", "int", "uint"}) {
    if (!name.starts_with(kind)) continue;
    return fmt::format("<{}{}", kind[0], to_number<int>(name.substr(kind.size())).value_or(0) / 8);
  }
  return std::string(name);
}

Header parse_header(std::string_view dictionary) {
  Header header = parse_dtype(fmt::to_string(fmt::join(lookup(dictionary, "descr", ",}"), "")));
  const auto fortran_order = lookup(dictionary, "fortran_order", ",}");
  if (fortran_order.size() != 1 || (fortran_order[0] != "True" && fortran_order[0] != "False")) {
    throw Error("fortran_order is neither True nor False");
  }

  header.fortran_order = fortran_order[0] == "True";
  for (const auto extent : lookup(dictionary, "shape", ")")) {
    header.shape.push_back(datasets::parse_count(extent));
  }
  if (header.shape.size() > kMaxAxes) throw Error("the array has over {} axes", kMaxAxes);
  return header;
}

Header take_header(std::string_view& bytes) {
  if (!bytes.starts_with(kMagic)) throw Error("this is not a NumPy .npy file");
  take(bytes, kMagic.size());
  const int version = static_cast<unsigned char>(take(bytes, 2)[0]);
  if (version < 1 || version > 3) throw Error(".npy version {} is not 1, 2 or 3", version);
  std::size_t length = 0;  // Little-endian.
  for (int shift = 0; const unsigned char byte : take(bytes, version == 1 ? 2 : 4)) {
    length |= std::size_t{byte} << shift;
    shift += 8;
  }
  if (length > kMaxHeader) throw Error("the header is longer than {} bytes", kMaxHeader);
  return parse_header(take(bytes, length));
}

/// Where element `index` of the array lies if the first axis varies fastest.
std::int64_t fortran_position(std::int64_t index, const std::vector<std::int64_t>& shape) {
  std::int64_t position = 0;
  for (const auto extent : std::views::reverse(shape)) {
    position = position * extent + index % extent;
    index /= extent;
  }
  return position;
}

void check_data_size(const Header& header, std::uintmax_t size) {
  auto needed = static_cast<double>(header.type.size);  // A double, which cannot wrap around.
  for (const auto extent : header.shape) needed *= static_cast<double>(extent);
  if (needed != static_cast<double>(size)) {
    throw Error("the file is cut off or damaged: shape ({}) needs {} bytes of data, but it has {}",
                fmt::join(header.shape, ", "), needed, size);
  }
}

NumericArray decode_array(const Header& header, std::string_view bytes) {
  check_data_size(header, bytes.size());
  NumericArray array{header.shape, std::vector<double>(bytes.size() / header.type.size)};
  for (std::int64_t index = 0; index < std::ssize(array.values); ++index) {
    const auto position = header.fortran_order ? fortran_position(index, header.shape) : index;
    array.values[index] = header.type.decode(&bytes[position * header.type.size], header.order);
  }
  return array;
}

}  // namespace

NumericArray parse_npy(std::string_view bytes) {
  const Header header = take_header(bytes);
  return decode_array(header, bytes);
}

NumericArray read_npy(const Path& file) {
  const std::string start = read_file(file, 2 * kMaxHeader);
  return within(file.string(), [&] {
    std::string_view rest = start;
    const Header header = take_header(rest);
    const std::size_t begin = start.size() - rest.size();
    const std::uintmax_t size = std::filesystem::file_size(file);
    check_data_size(header, size - begin);
    return size == start.size() ? decode_array(header, rest) : parse_npy(read_file(file));
  });
}

NumericArray parse_numbers(std::string_view dtype, std::string_view bytes) {
  Header header = parse_dtype(dtype_code(dtype));
  header.shape = {std::ssize(bytes) / header.type.size};
  return decode_array(header, bytes);
}

std::string npy_header(std::string_view dtype, const std::vector<std::int64_t>& shape) {
  constexpr std::size_t kAlignment = 64;
  constexpr std::size_t kPreamble = kMagic.size() + 4;  // With the version and the length.
  std::string text = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{})}}",
                                 dtype, fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  text.append(kAlignment - 1 - (kPreamble + text.size()) % kAlignment, ' ') += '\n';
  const auto byte = [&](int shift) { return static_cast<char>(text.size() >> shift); };
  return std::string(kMagic) + '\1' + '\0' + byte(0) + byte(8) + text;
}

}  // namespace deepwell

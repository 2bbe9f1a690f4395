#include "deepwell/datasets/npy.h"

#include <cmath>

#include "datasets/samples.h"
#include "deepwell/base/error.h"

namespace deepwell::testing {
namespace {

using namespace std::string_literals;

template <class Number>
Values read_back(std::string_view descr, const std::vector<Number>& values) {
  return parse_npy(npy(descr, fmt::format("{},", values.size()), bytes_of(values))).values;
}

TEST_CASE("npy floats and integers of every width keep their values") {
  CHECK(read_back<float>("<f4", {1.5, -2}) == Values{1.5, -2});
  CHECK(read_back<double>("<f8", {0.1, -2}) == Values{0.1, -2});
  CHECK(read_back<std::int8_t>("|i1", {-1, 7}) == Values{-1, 7});
  CHECK(read_back<std::int16_t>("<i2", {-1, 300}) == Values{-1, 300});
  CHECK(read_back<std::int32_t>("<i4", {-1, 70'000}) == Values{-1, 70'000});
  CHECK(read_back<std::int64_t>("<i8", {-1, 5'000'000'000}) == Values{-1, 5e9});
  CHECK(read_back<std::uint8_t>("|u1", {255}) == Values{255});
  CHECK(read_back<std::uint32_t>("<u4", {4'000'000'000}) == Values{4e9});
  CHECK(read_back<std::uint16_t>("<f2", {0x3e00, 0xc000, 0x0001, 0x7c00}) ==
        Values{1.5, -2, std::ldexp(1, -24), HUGE_VAL});
}

TEST_CASE("big-endian npy bytes are turned round") {
  CHECK(parse_npy(npy(">f4", "1,", "\x3f\xc0\0\0"s)).values == Values{1.5});
  CHECK(parse_npy(npy(">i2", "1,", "\x01\x02")).values == Values{258});
}

TEST_CASE("an npy array in Fortran order comes back with the last axis fastest") {
  const Values stored{0, 6, 2, 8, 4, 10, 1, 7, 3, 9, 5, 11};
  const NumericArray array = parse_npy(npy("<f8", "2, 3, 2", bytes_of(stored), "True"));
  CHECK(array.shape == std::vector<std::int64_t>{2, 3, 2});
  CHECK(array.values == Values{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
}

TEST_CASE("npy versions 2 and 3 have a longer length field") {
  std::string file = npy("1,", {4}).insert(10, 2, '\0');
  for (const char version : {'\2', '\3'}) {
    file[6] = version;
    CHECK(parse_npy(file).values == Values{4});
  }
  file[6] = 4;
  CHECK_THROWS_WITH(parse_npy(file), ContainsSubstring("version 4"));
}

TEST_CASE("npy scalars and empty arrays are read") {
  CHECK(parse_npy(npy("", {4})).values == Values{4});
  CHECK(parse_npy(npy("0, 3", {})).values.empty());
}

TEST_CASE("an npy file that is cut off anywhere is refused") {
  const std::string file = npy("2,", {1, 2});
  for (std::size_t size = 0; size < file.size(); ++size) {
    CHECK_THROWS_AS(parse_npy(file.substr(0, size)), Error);
  }
}

TEST_CASE("an npy header that does not describe its data is refused") {
  CHECK_THROWS_WITH(parse_npy(npy("4294967296, 4294967296", {})), ContainsSubstring("cut off"));
  CHECK_THROWS_WITH(parse_npy(npy("1,", {1, 2})), ContainsSubstring("needs 8 bytes"));
  CHECK_THROWS_WITH(parse_npy(npy("-1, -1", {1})), ContainsSubstring("not a count"));
  CHECK_THROWS_WITH(parse_npy(npy("|O", "1,", "pickled")), ContainsSubstring("dtype \"|O\""));
}

}  // namespace
}  // namespace deepwell::testing

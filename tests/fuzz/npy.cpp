#include "deepwell/datasets/npy.h"

#include <cstdlib>

#include "fuzz/target.h"

namespace deepwell::fuzz {
namespace {

void read_npy(std::string_view bytes) {
  // The arrays of an LMDB have a dtype by name, and no header.
  const std::size_t colon = bytes.find(':');
  const NumericArray array = bytes.starts_with('\x93')
                                 ? parse_npy(bytes)
                                 : parse_numbers(bytes.substr(0, colon), bytes.substr(colon + 1));
  std::uint64_t count = 1;
  for (const std::int64_t length : array.shape) count *= length;
  if (count != array.values.size()) std::abort();
}

Inputs npy_seeds() {
  Inputs seeds{"float32:abcdefgh", "bool:a", "uint8:ab"};
  for (const std::string_view dtype : {"<f8", ">f4", "<f2", "|b1", ">i2", "=u8"}) {
    const std::string row(std::size_t{3} * (dtype.back() - '0'), '\1');
    seeds.push_back(npy_header(dtype, {3}) + row);
    std::string& by_columns = seeds.emplace_back(npy_header(dtype, {2, 1, 3}));
    by_columns.replace(by_columns.find("False"), 5, "True ").append(row).append(row);
  }
  return seeds;
}

}  // namespace

Target npy() { return {"npy", read_npy, npy_seeds}; }

}  // namespace deepwell::fuzz

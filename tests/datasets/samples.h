#pragma once

#include <fmt/format.h>

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <string>
#include <string_view>
#include <vector>

#include "deepwell/atoms/frame.h"

namespace deepwell::testing {

using Catch::Matchers::ContainsSubstring;
using Names = std::vector<std::string>;
using Types = std::vector<std::int32_t>;
using Values = std::vector<double>;

inline std::vector<Field> labels() { return {{"energy", 1}, {"force", 3, true}, {"virial", 9}}; }

template <class Number>
std::string bytes_of(const std::vector<Number>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Number)};
}

/// A .npy file of version 1. `shape` is what stands between the parentheses.
inline std::string npy(std::string_view descr, std::string_view shape, std::string_view data,
                       std::string_view fortran_order = "False") {
  const std::string header = fmt::format(
      "{{'descr': '{}', 'fortran_order': {}, 'shape': ({}), }}\n", descr, fortran_order, shape);
  return fmt::format("\x93NUMPY\1{0}{1}{0}{2}{3}", '\0', static_cast<char>(header.size()), header,
                     data);
}

inline std::string npy(std::string_view shape, const Values& values) {
  return npy("<f8", shape, bytes_of(values));
}

}  // namespace deepwell::testing

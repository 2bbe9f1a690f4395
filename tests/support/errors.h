#pragma once

#include <catch2/catch_test_macros.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>

/// Checks that the expression throws, with `words` in the message.
#define CHECK_FAILS(expression, words) \
  CHECK_THROWS_WITH(expression, Catch::Matchers::ContainsSubstring(words))

#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace deepwell::testing {

/// The columns of lcurve.out or model_devi.out, by their names.
std::map<std::string, std::vector<double>> columns_of(std::string_view text);

}  // namespace deepwell::testing

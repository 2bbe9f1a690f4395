#pragma once

#include <cstdint>
#include <string_view>

namespace deepwell::datasets {

/// Throws if no element has that number.
std::string_view element_symbol(std::int64_t atomic_number);

/// "Si" for "SI" or "si". A name that is no element's symbol comes back as it is.
std::string_view usual_spelling(std::string_view name);

}  // namespace deepwell::datasets

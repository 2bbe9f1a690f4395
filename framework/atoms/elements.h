#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

namespace deepwell {

inline constexpr std::int64_t kElementCount = 118;

/// Throws if no element has that number.
std::string_view element_symbol(std::int64_t atomic_number);

/// Throws if no element has that symbol.
std::int64_t atomic_number(std::string_view symbol);

/// The standard atomic weight or, for an element without one, about the mass of a long-lived
/// isotope, in daltons. 0 for a name that is no element's symbol, and beyond lawrencium.
double atomic_mass(std::string_view symbol);

/// The electrons, 0 to 2, in each orbital of the free atom's ground state. The orbitals are those
/// from 1s to 7p that any element uses, by shell, then by subshell, and the fullest first.
std::vector<int> orbital_occupations(std::int64_t atomic_number);

/// Whether it is a symbol, in any case.
bool is_element(std::string_view name);

/// "Si" for "SI" or "si". A name that is no element's symbol comes back as it is.
std::string_view usual_spelling(std::string_view name);

}  // namespace deepwell

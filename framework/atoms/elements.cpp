#include "deepwell/atoms/elements.h"

#include <algorithm>
#include <array>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/base/text.h"

namespace deepwell {
namespace {

const std::vector<std::string_view>& symbols() {
  static const std::vector<std::string_view> symbols = split(
      "H He "
      "Li Be B C N O F Ne "
      "Na Mg Al Si P S Cl Ar "
      "K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr "
      "Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe "
      "Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu "
      "Hf Ta W Re Os Ir Pt Au Hg Tl Pb Bi Po At Rn "
      "Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr "
      "Rf Db Sg Bh Hs Mt Ds Rg Cn Nh Fl Mc Lv Ts Og",
      ' ');
  return symbols;
}

constexpr std::array kMasses{
    1.008,  4.0026, 6.94,   9.0122, 10.81,  12.011, 14.007, 15.999, 18.998, 20.180, 22.990, 24.305,
    26.982, 28.085, 30.974, 32.06,  35.45,  39.95,  39.098, 40.078, 44.956, 47.867, 50.942, 51.996,
    54.938, 55.845, 58.933, 58.693, 63.546, 65.38,  69.723, 72.630, 74.922, 78.971, 79.904, 83.798,
    85.468, 87.62,  88.906, 91.224, 92.906, 95.95,  98.0,   101.07, 102.91, 106.42, 107.87, 112.41,
    114.82, 118.71, 121.76, 127.60, 126.90, 131.29, 132.91, 137.33, 138.91, 140.12, 140.91, 144.24,
    145.0,  150.36, 151.96, 157.25, 158.93, 162.50, 164.93, 167.26, 168.93, 173.05, 174.97, 178.49,
    180.95, 183.84, 186.21, 190.23, 192.22, 195.08, 196.97, 200.59, 204.38, 207.2,  208.98, 209.0,
    210.0,  222.0,  223.0,  226.0,  227.0,  232.04, 231.04, 238.03, 237.0,  244.0,  243.0,  247.0,
    247.0,  251.0,  252.0,  257.0,  258.0,  259.0,  262.0};

struct Subshell {
  int n, l;
  int electrons = 0;
};

/// Ground states that depart from Madelung's rule: this many electrons of the outermost s subshell,
/// or of the open f subshell, are in the open d subshell instead.
struct Promotion {
  int atomic_number, electrons;
};
constexpr std::array<Promotion, 12> kFromS{{{24, 1},
                                            {29, 1},
                                            {41, 1},
                                            {42, 1},
                                            {44, 1},
                                            {45, 1},
                                            {46, 2},
                                            {47, 1},
                                            {78, 1},
                                            {79, 1},
                                            {110, 1},
                                            {111, 1}}};
constexpr std::array<Promotion, 9> kFromF{
    {{57, 1}, {58, 1}, {64, 1}, {89, 1}, {90, 2}, {91, 1}, {92, 1}, {93, 1}, {96, 1}}};

/// In the order in which they fill.
std::vector<Subshell> ground_state(int atomic_number) {
  std::vector<Subshell> subshells;
  int left = atomic_number;
  int period = 0;
  for (int diagonal = 1; diagonal <= 8; ++diagonal) {  // n + l
    for (int l = (diagonal - 1) / 2; l >= (diagonal == 8 ? 1 : 0); --l) {
      subshells.push_back({diagonal - l, l, std::min(left, 4 * l + 2)});
      if (l == 0 && left > 0) period = diagonal;
      left -= subshells.back().electrons;
    }
  }
  const auto promote = [&](const auto& table, int from_n, int from_l) {
    const auto entry = std::ranges::find(table, atomic_number, &Promotion::atomic_number);
    if (entry == table.end()) return;
    for (Subshell& subshell : subshells) {
      if (subshell.n == from_n && subshell.l == from_l) subshell.electrons -= entry->electrons;
      if (subshell.n == period - 1 && subshell.l == 2) subshell.electrons += entry->electrons;
    }
  };
  promote(kFromS, period, 0);
  promote(kFromF, period - 2, 3);
  return subshells;
}

auto find_in_any_case(std::string_view name) {
  return std::ranges::find(symbols(), lowercase(name), lowercase);
}

}  // namespace

std::string_view element_symbol(std::int64_t atomic_number) {
  if (atomic_number < 1 || atomic_number > kElementCount) {
    throw Error("no element has the atomic number {}", atomic_number);
  }
  return symbols()[atomic_number - 1];
}

std::int64_t atomic_number(std::string_view symbol) {
  const auto found = std::ranges::find(symbols(), symbol);
  if (found == symbols().end()) throw Error("'{}' is not the symbol of an element", symbol);
  return 1 + (found - symbols().begin());
}

double atomic_mass(std::string_view symbol) {
  const std::size_t index = std::ranges::find(symbols(), symbol) - symbols().begin();
  return index < kMasses.size() ? kMasses[index] : 0;
}

std::vector<int> orbital_occupations(std::int64_t atomic_number) {
  element_symbol(atomic_number);
  std::vector<Subshell> subshells = ground_state(static_cast<int>(atomic_number));
  std::ranges::sort(subshells, {},
                    [](const Subshell& subshell) { return std::pair(subshell.n, subshell.l); });
  std::vector<int> occupations;
  for (const Subshell& subshell : subshells) {
    const int orbitals = 2 * subshell.l + 1;
    for (int orbital = 0; orbital < orbitals; ++orbital) {  // Each gets one before any gets two.
      occupations.push_back((subshell.electrons + orbitals - 1 - orbital) / orbitals);
    }
  }
  return occupations;
}

bool is_element(std::string_view name) { return find_in_any_case(name) != symbols().end(); }

std::string_view usual_spelling(std::string_view name) {
  return is_element(name) ? *find_in_any_case(name) : name;
}

}  // namespace deepwell

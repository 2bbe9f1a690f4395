#include "deepwell/datasets/elements.h"

#include "deepwell/base/error.h"
#include "deepwell/datasets/text.h"

namespace deepwell::datasets {
namespace {

const Words& symbols() {
  static const Words symbols = split(
      "H He "
      "Li Be B C N O F Ne "
      "Na Mg Al Si P S Cl Ar "
      "K Ca Sc Ti V Cr Mn Fe Co Ni Cu Zn Ga Ge As Se Br Kr "
      "Rb Sr Y Zr Nb Mo Tc Ru Rh Pd Ag Cd In Sn Sb Te I Xe "
      "Cs Ba La Ce Pr Nd Pm Sm Eu Gd Tb Dy Ho Er Tm Yb Lu "
      "Hf Ta W Re Os Ir Pt Au Hg Tl Pb Bi Po At Rn "
      "Fr Ra Ac Th Pa U Np Pu Am Cm Bk Cf Es Fm Md No Lr "
      "Rf Db Sg Bh Hs Mt Ds Rg Cn Nh Fl Mc Lv Ts Og",
      kBlanks, EmptyParts::drop);
  return symbols;
}

}  // namespace

std::string_view element_symbol(std::int64_t atomic_number) {
  if (atomic_number < 1 || atomic_number > std::ssize(symbols())) {
    throw Error("no element has the atomic number {}", atomic_number);
  }
  return symbols()[atomic_number - 1];
}

std::string_view usual_spelling(std::string_view name) {
  for (const std::string_view symbol : symbols()) {
    if (lowercase(name) == lowercase(symbol)) return symbol;
  }
  return name;
}

}  // namespace deepwell::datasets

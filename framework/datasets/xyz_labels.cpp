#include "deepwell/datasets/xyz_labels.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "deepwell/base/error.h"
#include "deepwell/datasets/fields.h"

namespace deepwell::datasets {
namespace {

/// Labels are printed with few digits, so copies of one agree only this well.
constexpr double kRounding = 1e-4;        // eV or eV/Å
constexpr double kStressRounding = 1e-5;  // eV/Å³
constexpr double kStressFraction = 1e-3;  // Of the largest component.

constexpr std::array<std::string_view, 2> kPrefixes = {"ref_", "dft_"};

struct Synonym {
  std::string_view field_name, key;  // In lower case.
};
constexpr auto kSynonyms = std::to_array<Synonym>({{"energy", "totenergy"},
                                                   {"energy", "total_energy"},
                                                   {"force", "forces"},
                                                   {"virial", "virials"},
                                                   {"dipole", "dipole_moment"},
                                                   {"atom_dipole", "dipoles"},
                                                   {"atom_dipole", "atomic_dipoles"},
                                                   {"polarizability", "pol"},
                                                   {"atom_polarizability", "polarizabilities"},
                                                   {"spin", "spins"},
                                                   {"spin", "magmoms"},
                                                   {"force_mag", "force_mags"},
                                                   {"force_mag", "forces_mag"},
                                                   {"force_mag", "magnetic_forces"},
                                                   {"charge", "total_charge"},
                                                   {"spin", "total_spin"}});

bool agree(const Reading& left, const Reading& right, double tolerance) {
  return std::ranges::equal(left.values, right.values,
                            [&](double a, double b) { return std::abs(a - b) <= tolerance; });
}

/// Throws if a unit follows that is not ours. Those of other labels than these are the user's
/// choice.
Words items_for(std::string_view name, const XyzComment::Pair& pair) {
  if (!is_one_of(name, {"energy", "free_energy", "virial"})) return pair.items();
  const Words unit = split(pair.next_word, "()[],;", EmptyParts::drop);
  if (!unit.empty() &&
      is_one_of(unit[0], {"Hartree", "Hartrees", "Ha", "Eh", "au", "a.u.", "Ry", "Rydberg", "meV",
                          "eV/atom", "kcal/mol", "kJ/mol", "GPa", "kbar", "kB", "bar"})) {
    throw Error("{} is in {}, but labels must be in eV and Å", pair.key, unit[0]);
  }
  return pair.items();
}

/// Nine numbers row by row, from those or from Voigt's six: xx yy zz yz xz xy.
Reading read_tensor(std::string_view key, Words items) {
  if (items.size() == 6) {
    items = {items[0], items[5], items[4], items[5], items[1],
             items[3], items[4], items[3], items[2]};
  }
  if (items.size() != 9) throw Error("{} has {} numbers, not 6 or 9", key, items.size());
  return read_numbers(key, items, 9);
}

std::optional<Reading> read_plain(const XyzComment& comment, std::string_view name,
                                  std::int64_t width) {
  std::optional<Reading> label;
  for (const auto& pair : comment.pairs()) {
    if (spells(pair.key, name)) merge(label, read_numbers(pair.key, items_for(name, pair), width));
  }
  return label;
}

std::optional<Reading> read_matrix(const XyzComment& comment, std::string_view name) {
  std::optional<Reading> label;
  for (const auto& pair : comment.pairs()) {
    if (spells(pair.key, name)) merge(label, read_tensor(pair.key, items_for(name, pair)));
  }
  return label;
}

std::optional<Reading> join_charge_and_spin(const XyzComment& comment) {
  auto charge = read_plain(comment, "charge", 1);
  const auto spin = read_plain(comment, "spin", 1);
  if (charge.has_value() != spin.has_value())
    throw Error("charge_spin needs both keys, charge and spin, but only one is given");
  if (charge) charge->values.push_back(spin->values[0]);
  return charge;
}

Reading virial_of_stress(Reading stress, double volume) {
  if (volume == 0) throw Error("{} needs a Lattice that has a volume", stress.key);
  for (double& value : stress.values) value *= -volume;
  return stress;
}

std::optional<Reading> read_virial(const XyzComment& comment, double volume) {
  std::optional<Reading> virial = read_matrix(comment, "virial");
  for (const auto& pair : comment.pairs()) {
    if (!spells(pair.key, "stress")) continue;
    const Reading implied =
        virial_of_stress(read_tensor(pair.key, items_for("virial", pair)), volume);
    if (!virial) virial = implied;
    double largest = 0;
    for (const double value : virial->values) largest = std::max(largest, std::abs(value));
    if (!agree(*virial, implied,
               kRounding + kStressRounding * volume + kStressFraction * largest)) {
      throw Error("{} contradicts {}: a virial in eV is -volume times the stress in eV/Å³",
                  pair.key, virial->key);
    }
  }
  return virial;
}

}  // namespace

Reading read_numbers(std::string_view key, std::span<const std::string_view> words,
                     std::int64_t width) {
  return within(key, [&] {
    Reading reading{key, std::vector<double>(words.size())};
    std::ranges::transform(words, reading.values.begin(), parse_number);
    if (width > 0 && std::ssize(words) != width)
      throw Error("there are {} numbers, not {}", words.size(), width);
    return reading;
  });
}

bool spells(std::string_view key, std::string_view field_name) {
  const std::string name = short_name(lowercase(field_name));
  std::string word = lowercase(key);
  if (word == name) return true;  // The name of a property may itself have a prefix.
  for (const std::string_view prefix : kPrefixes) {
    if (word.starts_with(prefix)) word.erase(0, prefix.size());
  }
  return short_name(word) == name || std::ranges::any_of(kSynonyms, [&](const Synonym& synonym) {
           return synonym.field_name == name && synonym.key == word;
         });
}

bool feeds(std::string_view key, const Field& field) {
  return spells(key, field.name) || (field.name == "virial" && spells(key, "stress"));
}

void merge(std::optional<Reading>& first, Reading next) {
  if (!first) {
    first = std::move(next);
  } else if (!agree(*first, next, kRounding)) {
    throw Error("{} and {} disagree; rename the one that is not the label", first->key, next.key);
  }
}

std::optional<Reading> read_label(const XyzComment& comment, const Field& field, const Cell& cell) {
  if (field.name == "virial") return read_virial(comment, cell.volume());
  if (field.name == "polarizability" && field.width == 9) return read_matrix(comment, field.name);
  auto label = read_plain(comment, field.name, field.width);
  if (!label && field.name == "charge_spin" && field.width == 2)
    return join_charge_and_spin(comment);
  if (!label && field.name == "energy") return read_plain(comment, "free_energy", field.width);
  return label;
}

}  // namespace deepwell::datasets

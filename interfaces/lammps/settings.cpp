#include "settings.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>

#include "failure.h"

namespace deepwell::lammps {
namespace {

using Words = std::span<char* const>;

/// A keyword, and the words up to the next one.
struct Clause {
  std::string_view keyword;
  Words values;

  void expect(std::size_t least, std::size_t most) const {
    if (values.size() < least) throw Refusal("{} needs a value", keyword);
    if (values.size() > most) throw Refusal("'{}' is not a keyword", values[most]);
  }

  std::string word() const {
    expect(1, 1);
    return values[0];
  }

  double number(std::size_t index) const {
    char* end = nullptr;
    const double value = std::strtod(values[index], &end);
    if (end == values[index] || *end != '\0' || !std::isfinite(value)) {
      throw Refusal("{} takes numbers, not '{}'", keyword, values[index]);
    }
    return value;
  }

  std::vector<double> numbers() const {
    expect(1, values.size());
    std::vector<double> all(values.size());
    for (std::size_t index = 0; index < all.size(); ++index) all[index] = number(index);
    return all;
  }

  int whole(std::size_t index, int least) const {
    const double value = number(index);
    if (value < least || value > MAXSMALLINT || value != std::floor(value)) {
      throw Refusal("{} takes a whole number from {}, not {}", keyword, least, values[index]);
    }
    return static_cast<int>(value);
  }

  double level() const {
    expect(1, 1);
    if (number(0) < 0) throw Refusal("the level of {} cannot be negative", keyword);
    return number(0);
  }
};

using Readers = std::map<std::string_view, std::function<void(const Clause&)>>;

Readers readers_for(Settings& settings) {
  const auto word = [](std::string& value) {
    return [&value](const Clause& clause) { value = clause.word(); };
  };
  const auto numbers = [](std::vector<double>& values) {
    return [&values](const Clause& clause) { values = clause.numbers(); };
  };
  const auto level = [](std::optional<double>& value) {
    return [&value](const Clause& clause) { value = clause.level(); };
  };
  const auto out_freq = [&settings](const Clause& clause) {
    clause.expect(1, 1);
    settings.out_freq = clause.whole(0, 0);
  };
  const auto atomic = [&settings](const Clause& clause) {
    clause.expect(0, 0);
    settings.atomic = true;
  };
  const auto from_fix = [&settings](const Clause& clause) {
    clause.expect(1, 2);
    settings.fparam_from_fix = clause.values[0];
    if (clause.values.size() == 2) settings.fix_index = clause.whole(1, 1);
  };
  const auto refuse = [](const Clause& clause) {
    throw Refusal("the keyword {} is not implemented", clause.keyword);
  };
  return {{"head", word(settings.head)},
          {"device", word(settings.device)},
          {"out_file", word(settings.out_file)},
          {"out_freq", out_freq},
          {"atomic", atomic},
          {"relative", level(settings.relative)},
          {"relative_v", level(settings.relative_v)},
          {"fparam", numbers(settings.fparam)},
          {"aparam", numbers(settings.aparam)},
          {"charge_spin", numbers(settings.charge_spin)},
          {"fparam_from_compute", word(settings.fparam_from_compute)},
          {"fparam_from_fix", from_fix},
          {"aparam_from_compute", word(settings.aparam_from_compute)},
          {"ttm", refuse},
          {"virtual_len", refuse},
          {"spin_norm", refuse}};
}

}  // namespace

Settings parse_settings(Words words) {
  Settings settings;
  const Readers readers = readers_for(settings);
  const auto next_keyword = [&](Words::iterator from) {
    return std::find_if(from, words.end(),
                        [&](const char* word) { return readers.contains(word); });
  };
  auto keyword = next_keyword(words.begin());
  settings.models.assign(words.begin(), keyword);
  if (settings.models.empty()) throw Refusal("the first argument must be a model file");
  while (keyword != words.end()) {
    const auto end = next_keyword(keyword + 1);
    readers.at (*keyword)({*keyword, Words(keyword + 1, end)});
    keyword = end;
  }

  const std::array lacks{settings.fparam.empty(), settings.fparam_from_compute.empty(),
                         settings.fparam_from_fix.empty()};
  if (std::ranges::count(lacks, false) > 1) {
    throw Refusal("give one of fparam, fparam_from_compute and fparam_from_fix");
  }
  if (!settings.aparam.empty() && !settings.aparam_from_compute.empty()) {
    throw Refusal("give one of aparam and aparam_from_compute");
  }
  return settings;
}

Units units_of(std::string_view style) {
  constexpr double kJoules = 1.602176634e-19;
  constexpr double kKilograms = 1.66053906660e-27;
  constexpr double kAvogadro = 6.02214076e23;
  if (style == "metal") return {1, 1, 1};
  if (style == "real") return {kJoules * kAvogadro / 4184, 1, 1};
  if (style == "si") return {kJoules, 1e-10, kKilograms};
  if (style == "cgs") return {kJoules * 1e7, 1e-8, kKilograms * 1e3};
  if (style == "electron") return {1 / 27.211386245988, 1 / 0.529177210903, 1};
  if (style == "micro") return {kJoules * 1e15, 1e-4, kKilograms * 1e15};
  if (style == "nano") return {kJoules * 1e21, 0.1, kKilograms * 1e21};
  throw Refusal("units {} have no size in eV and Angstrom", style);
}

}  // namespace deepwell::lammps

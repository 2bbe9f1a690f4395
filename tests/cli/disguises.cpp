#include "cli/disguises.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "datasets/samples.h"
#include "deepwell/base/text.h"

namespace deepwell::testing {
namespace {

bool by_chance(Rng& rng) { return rng.below(2) == 0; }

std::string any_of(std::initializer_list<std::string_view> choices, Rng& rng) {
  return std::string(choices.begin()[rng.below(std::ssize(choices))]);
}

std::vector<std::int32_t> random_order(std::int64_t count, Rng& rng) {
  std::vector<std::int32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  rng.shuffle(std::span(order));
  return order;
}

void add_multiple(Vector3& target, std::int64_t times, const Vector3& vector) {
  for (int k = 0; k < 3; ++k) target[k] += static_cast<double>(times) * vector[k];
}

void copy_atom(const Frame& from, std::int64_t atom, Frame& to) {
  to.types.push_back(from.types[atom]);
  to.positions.push_back(from.positions[atom]);
  for (int k = 0; k < 3; ++k) to.fields["force"].push_back(from.fields.at("force")[3 * atom + k]);
}

void double_along(int axis, Frame& frame) {
  const Frame once = frame;
  for (std::int64_t atom = 0; atom < once.size(); ++atom) {
    copy_atom(once, atom, frame);
    add_multiple(frame.positions.back(), 1, once.cell.vectors[axis]);
  }
  add_multiple(frame.cell.vectors[axis], 1, once.cell.vectors[axis]);
  for (auto& [name, values] : frame.fields) {
    for (double& value : values) value *= name == "force" ? 1 : 2;
  }
}

/// How one text file writes its numbers and lines.
struct Habits {
  explicit Habits(Rng& rng)
      : start(any_of({"", "\xEF\xBB\xBF"}, rng)),
        blank(any_of({" ", "\t", "   "}, rng)),
        line_end(any_of({"\n", "\r\n", "\r", " \n", "\n\n", "\r\r\n"}, rng)),
        exponent(any_of({"e", "E", "D", "d"}, rng)[0]) {}

  std::string numbers(std::span<const double> values) const {
    std::string text = fmt::format("{:+.16e}", fmt::join(values, blank));
    std::ranges::replace(text, 'e', exponent);
    return text;
  }

  std::string start, blank, line_end;
  char exponent;
};

Values box_of(const Frame& frame) {
  Values box;
  for (const Vector3& vector : frame.cell.vectors)
    box.insert(box.end(), vector.begin(), vector.end());
  return box;
}

std::string virial_pair(const Frame& frame, const Habits& habits, Rng& rng) {
  Values tensor = frame.fields.at("virial");
  const bool as_stress = by_chance(rng);
  for (double& value : tensor) value /= as_stress ? -frame.cell.volume() : 1;
  if (by_chance(rng)) tensor = {tensor[0], tensor[4], tensor[8], tensor[5], tensor[2], tensor[1]};
  return fmt::format(
      "{}=\"{}\"",
      as_stress ? any_of({"stress", "REF_stress"}, rng) : any_of({"virial", "Virials"}, rng),
      habits.numbers(tensor));
}

std::string comment_as_saved(const Frame& frame, const Habits& habits, Rng& rng) {
  const auto flag = [&](int axis) { return frame.cell.periodic[axis] ? 'T' : 'F'; };
  const std::string quote = any_of({"\"", "'", ""}, rng);
  Names pairs{
      fmt::format("{0}={1}{2} {3} {4}{1}", any_of({"pbc", "PBC"}, rng), quote, flag(0), flag(1),
                  flag(2)),
      fmt::format("{}=\"{}\"", any_of({"Lattice", "lattice"}, rng), habits.numbers(box_of(frame))),
      fmt::format("Properties=species:S:1:pos:R:3:tags:I:1:{}:R:3",
                  any_of({"forces", "Force", "REF_forces"}, rng)),
      "note=\"café, energy=1\"", "kinetic_energy=2"};
  if (const Values* energy = frame.find("energy")) {
    pairs.push_back(any_of({"energy=", "Energy = ", "REF_energy=", "TotEnergy="}, rng) +
                    habits.numbers(*energy));
  }
  if (frame.find("virial") != nullptr) pairs.push_back(virial_pair(frame, habits, rng));
  rng.shuffle(std::span(pairs));
  return fmt::to_string(fmt::join(pairs, habits.blank));
}

/// One frame of [row, width], in any of the layouts of NumPy.
std::string npy_as_saved(const Values& values, std::size_t width, Rng& rng) {
  const std::size_t rows = values.size() / width;
  const bool in_fortran_order = by_chance(rng);
  Values stored = values;
  for (std::size_t at = 0; in_fortran_order && at < values.size(); ++at)
    stored[at % width * rows + at / width] = values[at];
  std::string bytes = bytes_of(stored);
  const bool is_big_endian = by_chance(rng);
  for (auto number = bytes.begin(); is_big_endian && number != bytes.end(); number += 8)
    std::reverse(number, number + 8);
  return npy(is_big_endian ? ">f8" : "<f8", fmt::format("1, {}, {}", rows, width), bytes,
             in_fortran_order ? "True" : "False");
}

}  // namespace

void disguise(Frame& frame, Rng& rng) {
  auto& [vectors, periodic] = frame.cell;
  for (int axis = 0; axis < 3; ++axis) {
    if (periodic[axis] && rng.below(3) == 0) double_along(axis, frame);
  }
  const std::vector<std::int32_t> axes = random_order(3, rng);
  if (periodic[axes[0]] && periodic[axes[1]])
    add_multiple(vectors[axes[0]], rng.below(101) - 50, vectors[axes[1]]);
  if (by_chance(rng)) {  // The cell becomes left-handed.
    std::swap(vectors[axes[1]], vectors[axes[2]]);
    std::swap(periodic[axes[1]], periodic[axes[2]]);
  }
  const Vector3 shift{rng.uniform(-400, 400), rng.uniform(-400, 400), rng.uniform(-400, 400)};
  const Frame ordered = frame;
  frame.types.clear();
  frame.positions.clear();
  frame.fields["force"].clear();
  for (const std::int32_t atom : random_order(ordered.size(), rng)) {
    copy_atom(ordered, atom, frame);
    add_multiple(frame.positions.back(), 1, shift);
    for (int axis = 0; axis < 3; ++axis) {
      if (periodic[axis]) add_multiple(frame.positions.back(), rng.below(21) - 10, vectors[axis]);
    }
  }
}

std::string xyz_as_saved(std::span<const Frame> frames, const Names& type_map, Rng& rng) {
  std::string text;
  for (const Frame& frame : frames) {
    const Habits habits(rng);  // As if several people's files had been joined.
    Names lines{fmt::to_string(frame.size()), comment_as_saved(frame, habits, rng)};
    for (std::int64_t atom = 0; atom < frame.size(); ++atom) {
      const std::string& element = type_map[frame.types[atom]];
      const Names words{by_chance(rng) ? element : lowercase(element),
                        habits.numbers(frame.positions[atom]), "7",
                        habits.numbers(std::span(frame.fields.at("force")).subspan(3 * atom, 3))};
      lines.push_back(fmt::to_string(fmt::join(words, habits.blank)));
    }
    text += fmt::format("{}{}{}", habits.start, fmt::join(lines, habits.line_end), habits.line_end);
  }
  return text;
}

void write_deepmd_as_saved(const ScratchFolder& root, const Path& system,
                           std::span<const Frame> frames, const Names& type_map, Rng& rng) {
  const Habits habits(rng);
  const std::vector<std::int32_t> new_type = random_order(std::ssize(type_map) + 1, rng);
  Names names(new_type.size(), "Xe");  // One element that no atom has.
  for (std::size_t type = 0; type < type_map.size(); ++type) names[new_type[type]] = type_map[type];
  root.write(system / "type_map.raw",
             habits.start + fmt::to_string(fmt::join(names, habits.line_end)));
  const std::int64_t slots =
      std::ranges::max_element(frames, {}, &Frame::size)->size() + rng.below(4);
  root.write(system / "type.raw", habits.start + habits.numbers(Values(slots)) + habits.line_end);
  if (!frames[0].cell.any_periodic()) root.write(system / "nopbc", "");

  for (int set = 0; const Frame& frame : frames) {
    const auto write = [&](const std::string& name, const Values& values, std::size_t width) {
      root.write(system / fmt::format("set.{:03}/{}.npy", set, name),
                 npy_as_saved(values, width, rng));
    };
    Values types(slots, -1), coordinates(3 * slots), forces(3 * slots, 99);
    const std::vector<std::int32_t> slot = random_order(slots, rng);
    for (std::int64_t atom = 0; atom < frame.size(); ++atom) {
      const std::int64_t place = slot[atom];
      types[place] = new_type[frame.types[atom]];
      std::ranges::copy(frame.positions[atom], &coordinates[3 * place]);
      std::copy_n(&frame.fields.at("force")[3 * atom], 3, &forces[3 * place]);
    }
    write("real_atom_types", types, 1);
    write("coord", coordinates, 3);
    write("force", forces, 3);
    write("box", box_of(frame), 3);
    if (const Values* energy = frame.find("energy")) write("energy", *energy, 1);
    if (const Values* virial = frame.find("virial")) write("virial", *virial, 3);
    ++set;
  }
}

}  // namespace deepwell::testing

#include "deepwell/datasets/xyz.h"

#include <algorithm>
#include <initializer_list>
#include <map>
#include <set>
#include <utility>

#include "deepwell/atoms/elements.h"
#include "deepwell/base/error.h"
#include "deepwell/base/log.h"
#include "deepwell/datasets/checks.h"
#include "deepwell/datasets/xyz_labels.h"

namespace deepwell {
namespace datasets {
namespace {

constexpr std::int64_t kMaxColumns = 1'000'000;
constexpr std::size_t kMaxXyzLine = 16'000'000;  // Bytes. A key may hold a Hessian.

bool parse_flag(std::string_view word) {
  if (const std::optional<bool> flag = to_flag(word)) return *flag;
  throw Error("pbc: {} is neither T nor F", excerpt(word));
}

/// A Lattice makes the cell periodic, unless pbc says otherwise.
Cell read_cell(const XyzComment& comment) {
  Cell cell;
  const auto lattice = comment.find("Lattice");
  if (lattice) {
    const auto values = read_numbers(lattice->key, lattice->items(), 9).values;
    for (int entry = 0; entry < 9; ++entry) cell.vectors[entry / 3][entry % 3] = values[entry];
    cell.periodic = {true, true, true};
  }
  if (const auto pbc = comment.find("pbc")) {
    const Words flags = pbc->items();
    if (flags.size() != 1 && flags.size() != 3)
      throw Error("pbc has {} flags, not 3", flags.size());
    for (int axis = 0; axis < 3; ++axis)
      cell.periodic[axis] = parse_flag(flags[axis % flags.size()]);
  }
  if (cell.any_periodic() && !lattice) throw Error("pbc is periodic, but there is no Lattice");
  return cell;
}

/// Adjacent words on each atom's line.
struct Column {
  std::string_view name;
  std::int64_t first = 0, width = 1;

  Reading read(const Words& line, std::int64_t expected_width) const {
    return read_numbers(name, std::span(line).subspan(first, width), expected_width);
  }
};

/// The meaning of the words on each atom's line.
struct Columns {
  std::vector<Column> all;
  std::optional<Column> species, atomic_number;  // There is at least one.
  Column position;
  bool declared = false;  // Plain XYZ declares no columns, and may have any after the position.

  std::int64_t width() const { return all.empty() ? 0 : all.back().first + all.back().width; }

  bool is_geometry(const Column& column) const {
    return column.first == position.first || column.first == species.value_or(position).first ||
           column.first == atomic_number.value_or(position).first;
  }

  const Column* find(std::initializer_list<std::string_view> names) const {
    const auto found = std::ranges::find_if(
        all, [&](const Column& column) { return is_one_of(column.name, names); });
    return found == all.end() ? nullptr : &*found;
  }
};

Columns read_columns(const XyzComment& comment) {
  const auto properties = comment.find("Properties");
  const Words parts =
      split(properties ? properties->value : "species:S:1:pos:R:3", ": \t", EmptyParts::drop);
  if (parts.size() % 3 != 0) throw Error("Properties is not a list of name:type:count");
  Columns columns{.declared = properties.has_value()};
  for (std::size_t part = 0; part < parts.size(); part += 3) {
    const auto width = within("Properties", [&] { return parse_count(parts[part + 2]); });
    if (width == 0 || width > kMaxColumns) {
      throw Error("Properties gives {} {} columns", excerpt(parts[part]), width);
    }
    columns.all.push_back({parts[part], columns.width(), width});
  }

  const Column* species = columns.find({"species", "symbols", "element"});
  const Column* number = columns.find({"Z", "numbers"});
  const Column* position = columns.find({"pos", "positions"});
  if (species == nullptr && number == nullptr) throw Error("Properties has neither species nor Z");
  if (position == nullptr) throw Error("Properties has no pos");
  if (species != nullptr) columns.species = *species;
  // Beside the species, a small z more likely is a height or a charge.
  if (number != nullptr && (species == nullptr || number->name != "z"))
    columns.atomic_number = *number;
  columns.position = *position;
  return columns;
}

/// A per-atom field, and the columns that spell its name.
struct AtomLabel {
  const Field* field;
  std::vector<Column> columns;
  std::vector<double> values;  // [atom, width]

  void append(const Words& line) {
    std::optional<Reading> reading;
    for (const Column& column : columns) merge(reading, column.read(line, field->width));
    values.insert(values.end(), reading->values.begin(), reading->values.end());
  }
};

class XyzReader {
 public:
  XyzReader(Lines lines, const std::string& name, std::span<const Field> fields)
      : lines_(std::move(lines)), fields_(fields), system_{.name = name} {
    lines_.max_length = kMaxXyzLine;
  }

  System read() && {
    while (true) {
      Frame frame{.origin = fmt::format("{}, frame {}", system_.name, system_.frames.size())};
      try {
        const auto count_line = lines_.next_filled();
        if (!count_line) break;
        read_frame(*count_line, frame);
      } catch (const Error& error) {
        throw Error("{}, line {}: {}", frame.origin, lines_.number(), error.what());
      }
      check_frame(frame);
      system_.frames.push_back(std::move(frame));
    }
    if (system_.frames.empty()) throw Error("{}: there are no frames", system_.name);
    return std::move(system_);
  }

 private:
  /// A blank line is an empty comment, unless the real one follows it.
  std::string read_comment() {
    const auto line = lines_.next();
    if (!line) throw Error("the file is cut off after the number of atoms");
    if (line->find_first_not_of(kBlanks) != std::string_view::npos) return std::string(*line);
    const auto filled = lines_.next_filled();
    if (filled && starts_with_pair(*filled)) return std::string(*filled);
    if (filled) lines_.put_back();
    return "";
  }

  void read_frame(std::string_view count_line, Frame& frame) {
    const Words count = split(count_line, kBlanks, EmptyParts::drop);
    if (count.size() != 1 || count[0].find_first_not_of("0123456789") != std::string_view::npos) {
      throw Error("an XYZ frame starts with its number of atoms, not with {}", excerpt(count_line));
    }
    const std::int64_t atoms = parse_count(count[0]);
    if (atoms == 0) throw Error("there are no atoms");

    const std::string comment_line = read_comment();
    const XyzComment comment(comment_line);
    frame.cell = read_cell(comment);
    for (const Field& field : fields_) {
      if (field.per_atom) continue;
      if (auto label = read_label(comment, field, frame.cell)) {
        frame.fields[field.name] = std::move(label->values);
      }
    }
    const Columns columns = read_columns(comment);
    read_atoms(atoms, columns, frame);
    note_unread(comment, columns);
  }

  void note_unread(const XyzComment& comment, const Columns& columns) {
    const auto note = [&](std::string_view name, bool per_atom) {
      if (!names_seen_.emplace(name, per_atom).second) return;
      const auto asks = [&](const Field& field) {
        return field.per_atom == per_atom && feeds(name, field);
      };
      if (std::ranges::none_of(fields_, asks)) system_.unread.emplace_back(name);
    };
    for (const auto& pair : comment.pairs()) {
      if (!is_one_of(pair.key, {"Lattice", "Properties", "pbc"})) note(pair.key, false);
    }
    for (const Column& column : columns.all) {
      if (!columns.is_geometry(column)) note(column.name, true);
    }
  }

  std::vector<AtomLabel> labels_among(const Columns& columns) const {
    std::vector<AtomLabel> labels;
    for (const Field& field : fields_) {
      AtomLabel label{&field};
      for (const Column& column : columns.all) {
        if (field.per_atom && spells(column.name, field.name)) label.columns.push_back(column);
      }
      if (!label.columns.empty()) labels.push_back(std::move(label));
    }
    return labels;
  }

  /// The count may be absurd, so the vectors grow with the lines that are really there.
  void read_atoms(std::int64_t atoms, const Columns& columns, Frame& frame) {
    std::vector<AtomLabel> labels = labels_among(columns);
    while (frame.size() < atoms) {
      const auto line = lines_.next_filled();
      if (!line) throw Error("the file is cut off after {} of {} atoms", frame.size(), atoms);
      const Words words = split(*line, kBlanks, EmptyParts::drop);
      if (columns.declared ? std::ssize(words) != columns.width()
                           : std::ssize(words) < columns.width()) {
        throw Error("atom {} of {} has {} columns, not {}: {}", frame.size(), atoms, words.size(),
                    columns.width(), excerpt(*line));
      }
      frame.types.push_back(type_of(element_of(words, columns, frame)));
      std::ranges::copy(columns.position.read(words, 3).values,
                        frame.positions.emplace_back().begin());
      for (AtomLabel& label : labels) label.append(words);
    }
    frame.types.shrink_to_fit();
    frame.positions.shrink_to_fit();
    for (AtomLabel& label : labels) {
      label.values.shrink_to_fit();
      frame.fields[label.field->name] = std::move(label.values);
    }
  }

  /// As in ASE, an atomic number overrules another element's symbol. A name of the user's stays.
  std::string_view element_of(const Words& line, const Columns& columns, const Frame& frame) {
    if (!columns.atomic_number) return line[columns.species->first];
    const std::string_view number = line[columns.atomic_number->first];
    if (!columns.species) return element_symbol(parse_count(number));
    const std::string_view name = line[columns.species->first];
    const std::int64_t protons = to_number<std::int64_t>(number).value_or(0);
    if (protons < 1 || protons > kElementCount) return name;
    const std::string_view symbol = element_symbol(protons);
    if (is_one_of(name, {symbol}) || !is_element(name)) return name;
    if (!std::exchange(has_overruled_, true)) {
      log_warning("{}, line {}: {} says {}, but {} says {}, which is taken, here and further on",
                  frame.origin, lines_.number(), columns.species->name, name,
                  columns.atomic_number->name, symbol);
    }
    return symbol;
  }

  std::int32_t type_of(std::string_view element) {
    if (const auto known = types_.find(element); known != types_.end()) return known->second;
    const auto [usual, is_new] = types_.emplace(usual_spelling(element), system_.type_map.size());
    if (is_new) system_.type_map.emplace_back(usual->first);
    check_type_count(system_.type_map.size());
    return types_[std::string(element)] = usual->second;
  }

  Lines lines_;
  std::span<const Field> fields_;
  System system_;
  bool has_overruled_ = false;
  std::map<std::string, std::int32_t, std::less<>> types_;  // By every spelling met so far.
  std::set<std::pair<std::string, bool>> names_seen_;       // And whether each is a column's.
};

}  // namespace
}  // namespace datasets

System parse_xyz(std::string_view text, const std::string& name, std::span<const Field> fields) {
  return datasets::XyzReader(datasets::Lines(text), name, fields).read();
}

System read_xyz_file(const Path& file, std::span<const Field> fields) {
  return datasets::XyzReader(datasets::Lines::of_file(file), file.string(), fields).read();
}

}  // namespace deepwell

#include "deepwell/datasets/xyz_writer.h"

#include <fmt/ranges.h>

#include <iterator>

#include "deepwell/base/error.h"

namespace deepwell {
namespace {

/// With a point, so that other readers take a whole number for a real one.
void append_reals(std::string& text, std::span<const double> values) {
  fmt::format_to(std::back_inserter(text), "{:#}", fmt::join(values, " "));
}

void append_key(std::string& text, std::string_view key, std::span<const double> values) {
  const std::string_view quote = values.size() == 1 ? "" : "\"";
  fmt::format_to(std::back_inserter(text), "{}={}", key, quote);
  append_reals(text, values);
  (text += quote) += ' ';
}

std::string comment_line(const Frame& frame, std::span<const Field> fields) {
  std::string text;
  std::vector<double> lattice;
  for (const Vector3& vector : frame.cell.vectors)
    lattice.insert(lattice.end(), vector.begin(), vector.end());
  if (lattice != std::vector<double>(9)) append_key(text, "Lattice", lattice);

  std::string columns = "species:S:1:pos:R:3";
  for (const Field& field : fields) {
    const std::vector<double>* values = frame.find(field.name);
    if (values == nullptr) continue;
    if (field.per_atom) {
      columns += fmt::format(":{}:R:{}", field.name == "force" ? "forces" : field.name,
                             std::ssize(*values) / frame.size());
      continue;
    }
    append_key(text, field.name, *values);
  }
  const auto flag = [&](int axis) { return frame.cell.periodic[axis] ? 'T' : 'F'; };
  return text + fmt::format("Properties={} pbc=\"{} {} {}\"\n", columns, flag(0), flag(1), flag(2));
}

}  // namespace

std::string format_xyz(const Frame& frame, const std::vector<std::string>& type_map,
                       std::span<const Field> fields) {
  if (type_map.empty()) throw Error("{}: XYZ needs the names of the elements", frame.origin);
  std::string text = fmt::format("{}\n{}", frame.size(), comment_line(frame, fields));
  for (std::int64_t atom = 0; atom < frame.size(); ++atom) {
    (text += type_map.at(frame.types[atom])) += ' ';
    append_reals(text, frame.positions[atom]);
    for (const Field& field : fields) {
      const std::vector<double>* values = field.per_atom ? frame.find(field.name) : nullptr;
      if (values == nullptr) continue;
      const std::int64_t width = std::ssize(*values) / frame.size();
      append_reals(text += ' ', std::span(*values).subspan(atom * width, width));
    }
    text += '\n';
  }
  return text;
}

}  // namespace deepwell

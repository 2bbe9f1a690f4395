#include "deepwell/potential/batch.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "deepwell/atoms/virtual_atoms.h"
#include "deepwell/base/error.h"

namespace deepwell {
namespace {

Tensor is_real(const Tensor& index) { return index < extent_value(Batch().atoms); }

/// Rows of real atoms, for each atom of the view.
Tensor from_real_atoms(const Tensor& rows) {
  return gather(rows, Batch::real_atom(iota(rows.extent(0) * 2)));
}

}  // namespace

std::string list_item(std::size_t list, std::string_view item) {
  return fmt::format("{}{}", item, list);
}

Batch Batch::with_virtual_atoms(const std::vector<double>& scales) const {
  *virtual_scales = scales;
  Batch view = *this;
  view.atoms = atoms * 2;
  const Tensor real = is_real(iota(view.atoms));
  const Tensor type = from_real_atoms(atom_type);
  const Tensor source = from_real_atoms(atom_source);
  view.atom_type = select(real, type, type + std::int64_t{std::ssize(scales)});
  view.atom_source = select(real, source, source + extent_value(atoms));
  view.atom_frame = from_real_atoms(atom_frame);
  const Tensor scale = gather(constant(Array({std::ssize(scales), 1}, scales)), atom_type);
  view.displacement = select(column(real), 0, from_real_atoms(scale * field(spin_field())));
  return view;
}

Tensor Batch::real_atom(const Tensor& index) {
  return select(is_real(index), index, index - extent_value(Batch().atoms));
}

Tensor Batch::field(const Field& field) const {
  if (field.per_atom && displacement.defined()) {
    return select(column(is_real(iota(atoms))), from_real_atoms(Batch().field(field)), 0);
  }
  return input(field.name, DType::float64, {field.per_atom ? atoms : frames, field.width});
}

Tensor Batch::has(const Field& field) const {
  return input(presence_input(field), DType::float64, {frames});
}

std::string presence_input(const Field& field) { return "has_" + field.name; }

Tensor ModelInput::operator()(const Batch& batch) const {
  if (!fallback) return batch.field(field);
  const Tensor given = column(batch.has(field) > 0);
  return select(field.per_atom ? gather(given, batch.atom_frame) : given, batch.field(field),
                constant(Array({field.width}, *fallback)));
}

bool ModelInput::is_in_bounds(const std::vector<double>& values) const {
  for (std::size_t at = 0; !bounds.empty() && at < values.size(); ++at) {
    const auto [low, high] = bounds[at % bounds.size()];
    const double whole = std::floor(values[at]);
    if (whole != values[at] || whole < static_cast<double>(low) ||
        whole > static_cast<double>(high)) {
      return false;
    }
  }
  return true;
}

void ModelInput::check(const Frame& frame) const {
  const std::vector<double>* values = frame.find(field.name);
  if (values == nullptr && !fallback) {
    throw Error("{}: the model needs {}, which is missing", frame.origin, field.name);
  }
  if (values != nullptr && !is_in_bounds(*values)) {
    throw Error("{}: {} is {}, but must be whole numbers within {}", frame.origin, field.name,
                *values, bounds);
  }
}

Types with_virtual_types(const Types& types) {
  Types all{2 * types.count, types.names};
  for (const std::string& name : types.names) all.names.push_back(name + "_spin");
  return all;
}

double deviation_from_sums(double count, double total, double squares, double floor) {
  const double mean = total / count;
  return std::sqrt(std::max(squares / count - mean * mean, floor * floor));
}

}  // namespace deepwell

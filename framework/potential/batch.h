#pragma once

#include <memory>
#include <optional>
#include <string>

#include "deepwell/atoms/frame.h"
#include "deepwell/base/function_ref.h"
#include "deepwell/graph/ops.h"
#include "deepwell/potential/neighbor_rule.h"

namespace deepwell {

/// An edge leads from a centre atom to one of its neighbours, and a bundle holds the edges of one
/// centre to one type of neighbour. This is the order of the bundles.
enum class EdgeOrder : std::uint8_t {
  /// By centre and then by neighbour type. The edges of an atom stand together.
  by_centre,
  /// By neighbour type and then by centre. The rows of a network that either chooses stand
  /// together.
  by_type,
};

/// A neighbour list that a model has asked for while it was traced.
struct ListRequest {
  NeighborRule rule;
  EdgeOrder order = EdgeOrder::by_centre;
  bool angles = false;
  /// A list that has all edges of this one, if their places there are wanted.
  std::optional<std::size_t> wider;
  /// Where a pair table on this list starts, Å. A shorter edge is an error.
  double table_start = 0;
};

/// The name of one of a list's inputs or extents.
std::string list_item(std::size_t list, std::string_view item);

/// Any number of frames, as a model sees them while it is traced: ragged lists, with no padding.
/// Atoms are ordered by type. A BatchBuilder makes the numbers for what the trace has asked for.
struct Batch {
  Extent frames = Extent::symbol("frames");
  Extent atoms = Extent::symbol("atoms");

  Tensor atom_type = input("atom_type", DType::int32, {atoms});
  Tensor atom_frame = input("atom_frame", DType::int32, {atoms});
  /// Where the atom stands among the frames' atoms as they were given.
  Tensor atom_source = input("atom_source", DType::int32, {atoms});
  /// The type of the atom that was given first.
  Tensor frame_first_type = input("frame_first_type", DType::int32, {frames});

  /// Copies of the batch share them.
  std::shared_ptr<std::vector<ListRequest>> lists = std::make_shared<std::vector<ListRequest>>();
  /// And these, by type. Unless they are empty, the lists join real and virtual atoms.
  std::shared_ptr<std::vector<double>> virtual_scales = std::make_shared<std::vector<double>>();
  /// [atom, 3]: from its real atom to each atom, Å. Only with_virtual_atoms() defines it.
  Tensor displacement;

  /// A view with twice the atoms: these, and then their virtual ones (atoms/virtual_atoms.h), whose
  /// fields are zero. All lists must be asked of the view.
  Batch with_virtual_atoms(const std::vector<double>& scales) const;
  /// For positions in that view, those of the real atoms that they belong to.
  static Tensor real_atom(const Tensor& index);

  /// The frames' values of a field: [atom, width] or [frame, width]. Zero where a frame lacks it.
  Tensor field(const Field& field) const;
  /// [frame]: 1 where the frame has the field, and 0 where it does not.
  Tensor has(const Field& field) const;

  /// Sums rows of atoms within each frame.
  Tensor per_frame(const Tensor& per_atom) const {
    return scatter_add(per_atom, atom_frame, frames);
  }
  /// Puts rows of atoms back into the order in which the atoms were given.
  Tensor in_given_order(const Tensor& per_atom) const {
    return scatter_add(per_atom, atom_source, atoms);
  }
};

/// The name of the input that Batch::has reads.
std::string presence_input(const Field& field);

/// Something that a model reads from each frame besides its geometry.
struct ModelInput {
  Field field;
  /// For frames that lack it. Without one, they are refused.
  std::optional<std::vector<double>> fallback;
  /// If given, each column holds whole numbers from its first to its second bound.
  std::vector<std::pair<std::int64_t, std::int64_t>> bounds;

  /// [atom, width] or [frame, width]
  Tensor operator()(const Batch& batch) const;
  /// Throws unless the frame's values can be used.
  void check(const Frame& frame) const;
  bool is_in_bounds(const std::vector<double>& values) const;
};

/// The types of a model. `names` is empty if they are only numbered.
struct Types {
  std::int64_t count;
  std::vector<std::string> names;
};

/// The real types, and then their virtual ones: "Ni", "O", "Ni_spin", "O_spin".
Types with_virtual_types(const Types& types);

/// Adds up the values that tensors take on each batch of a sample of the training data. This is how
/// a module gathers the statistics that it normalises its inputs with.
using Survey = FunctionRef<std::vector<Array>(const Tensors&)>;

/// The standard deviation, at least `floor`, of `count` numbers with the given sums.
double deviation_from_sums(double count, double total, double squares, double floor);

}  // namespace deepwell

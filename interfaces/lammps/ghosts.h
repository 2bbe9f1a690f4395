#pragma once

#include <pair.h>

#include <span>
#include <vector>

namespace deepwell::lammps {

/// A pair style that can exchange rows of any width between atoms and their ghosts. Every rank must
/// make the same calls.
class CommunicatingPair : public LAMMPS_NS::Pair {
 public:
  explicit CommunicatingPair(LAMMPS_NS::LAMMPS* lammps);

  /// For [atom, width]: each ghost's row becomes its owner's, or is added to it.
  void to_ghosts(double* rows, int width);
  void to_owners(double* rows, int width);

  /// The numbers of all ranks, one rank's after another's. Without `wanted`, this rank only sends.
  std::vector<double> collect(std::span<const double> own, bool wanted) const;

  int pack_forward_comm(int count, int* atoms, double* buffer, int /*wraps*/,
                        int* /*shift*/) override;
  void unpack_forward_comm(int count, int first, double* buffer) override;
  int pack_reverse_comm(int count, int first, double* buffer) override;
  void unpack_reverse_comm(int count, int* atoms, double* buffer) override;

 private:
  /// The columns that are under way.
  std::span<double> slab(int atom) const {
    return {rows_ + static_cast<std::ptrdiff_t>(atom) * width_ + first_column_,
            static_cast<std::size_t>(columns())};
  }
  int columns() const;

  double* rows_ = nullptr;
  int width_ = 0;
  int first_column_ = 0;
};

}  // namespace deepwell::lammps

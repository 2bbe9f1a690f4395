#include "ghosts.h"

#include <comm.h>

#include <algorithm>

namespace deepwell::lammps {
namespace {

/// LAMMPS sizes its buffers for this many numbers per atom. Wider rows go in several slabs.
constexpr int kSlabColumns = 128;

}  // namespace

CommunicatingPair::CommunicatingPair(LAMMPS_NS::LAMMPS* lammps) : Pair(lammps) {
  comm_forward = comm_reverse = kSlabColumns;
}

int CommunicatingPair::columns() const { return std::min(kSlabColumns, width_ - first_column_); }

void CommunicatingPair::to_ghosts(double* rows, int width) {
  rows_ = rows;
  width_ = width;
  for (first_column_ = 0; first_column_ < width; first_column_ += kSlabColumns) {
    comm->forward_comm(this, columns());
  }
}

void CommunicatingPair::to_owners(double* rows, int width) {
  rows_ = rows;
  width_ = width;
  for (first_column_ = 0; first_column_ < width; first_column_ += kSlabColumns) {
    comm->reverse_comm(this, columns());
  }
}

std::vector<double> CommunicatingPair::collect(std::span<const double> own, bool wanted) const {
  constexpr int kTag = 0;
  const auto append = [](int count, char* numbers, void* target) {
    auto* all = static_cast<std::vector<double>*>(target);
    const auto* first = reinterpret_cast<const double*>(numbers);
    if (all != nullptr) all->insert(all->end(), first, first + count);
  };
  std::vector<double> all;
  comm->ring(static_cast<int>(own.size()), sizeof(double), const_cast<double*>(own.data()), kTag,
             append, nullptr, wanted ? &all : nullptr);
  return all;
}

int CommunicatingPair::pack_forward_comm(int count, int* atoms, double* buffer, int /*wraps*/,
                                         int* /*shift*/) {
  for (const int atom : std::span(atoms, count)) buffer = std::ranges::copy(slab(atom), buffer).out;
  return count * columns();
}

void CommunicatingPair::unpack_forward_comm(int count, int first, double* buffer) {
  for (int atom = first; atom < first + count; ++atom) {
    for (double& value : slab(atom)) value = *buffer++;
  }
}

int CommunicatingPair::pack_reverse_comm(int count, int first, double* buffer) {
  for (int atom = first; atom < first + count; ++atom) {
    buffer = std::ranges::copy(slab(atom), buffer).out;
  }
  return count * columns();
}

void CommunicatingPair::unpack_reverse_comm(int count, int* atoms, double* buffer) {
  for (const int atom : std::span(atoms, count)) {
    for (double& value : slab(atom)) value += *buffer++;
  }
}

}  // namespace deepwell::lammps

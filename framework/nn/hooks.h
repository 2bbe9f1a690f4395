#pragma once

#include "deepwell/nn/initializer.h"

// The reparameterizations that are built in. Each takes the last two axes of a value as a matrix,
// [inputs, outputs], and the axes before them as a batch of such matrices. A vector is one column.
// Each is made from the value that it is to be attached to.

namespace deepwell {

/// LoRA (Hu et al., 2021): W + (alpha / rank) down up. It starts as no change.
struct LowRank {
  LowRank(const Array& value, std::int64_t rank, double alpha, Initializer& initializer);

  Tensor operator()(const Tensor& value) const;
  void visit(Visitor& visitor);

  Parameter down, up;  // [..., inputs, rank], [..., rank, outputs]
  double scale;
};

/// Weight normalisation (Salimans and Kingma, 2016): each column's length is a parameter of its
/// own. It starts as no change.
struct WeightNorm {
  explicit WeightNorm(const Array& value);

  Tensor operator()(const Tensor& value) const;
  void visit(Visitor& visitor) { visitor("magnitude", magnitude); }

  Parameter magnitude;  // [..., 1, outputs]
};

/// DoRA (Liu et al., 2024): LoRA for the columns' directions, and a parameter for their lengths.
struct DecomposedLowRank {
  Tensor operator()(const Tensor& value) const { return length(direction(value)); }
  void visit(Visitor& visitor);

  LowRank direction;
  WeightNorm length;
};

/// Spectral normalisation (Miyato et al., 2018): each matrix is scaled so that its largest singular
/// value is `norm`. That value comes from a power iteration, which each training step continues.
struct SpectralNorm {
  SpectralNorm(const Array& value, double norm, Initializer& initializer);

  Tensor operator()(const Tensor& value) const;
  std::vector<Update> advance(const Tensor& value) const;
  void visit(Visitor& visitor);

  double norm;
  Parameter singular_vector;  // A buffer, [..., outputs, 1].
  Parameter iterations;       // A buffer: how many it has been through.
};

/// Pruning: the entries that are smallest at the start stay at zero.
struct PruningMask {
  /// `sparsity` is their share of each matrix.
  PruningMask(const Array& value, double sparsity);

  Tensor operator()(const Tensor& value) const;
  void visit(Visitor& visitor) { visitor("mask", mask); }

  Parameter mask;  // A buffer of bool: whether the entry is kept.
};

}  // namespace deepwell

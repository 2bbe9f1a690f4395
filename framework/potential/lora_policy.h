#pragma once

#include "deepwell/nn/tuning.h"

namespace deepwell {

/// What the option `lora` does with a weight of a model.
enum class LoraRole : std::uint8_t { adapt, train, freeze };
using LoraPolicy = LoraRole (*)(std::string_view path, const Dims& dims);

/// Each layer's matrix gets an adapter, the type embedding is frozen, and the rest, which is
/// vectors, trains.
LoraRole adapt_matrices(std::string_view path, const Dims& dims);

/// DeePMD-kit's for DPA-4: the SO(3) and SO(2) layers get adapters. The head, the radial network,
/// the environment seed, norms, attention and biases train. All else is frozen.
LoraRole adapt_equivariant_layers(std::string_view path, const Dims& dims);

/// What its settings have frozen stays so, and gets no adapter.
void apply_lora(Module& model, const LoraSettings& settings, LoraPolicy policy);

}  // namespace deepwell

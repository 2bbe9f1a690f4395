#pragma once

#include <span>

#include "deepwell/potential/model.h"
#include "deepwell/train/exchange.h"

// With several processes, all take the model of rank 0, and each does its share of the frames.

namespace deepwell {

/// Gives a new model its statistics and its per-element offsets, from the training data.
void calibrate(Model& model, std::span<const System> systems,
               Overflow overflow = Overflow::warn_once, Exchange& exchange = no_exchange());

/// The statistics alone, from several sets of data together.
void measure_statistics(Model& model, std::span<const std::span<const System>> data,
                        Overflow overflow, Exchange& exchange);

/// Moves a trained model's offsets so that it best explains the labels of that many batches of each
/// system. Where the formulas leave that open, as a single one does, they move as little as they
/// can.
void refit_offsets(Model& model, std::span<const System> systems, std::int64_t batches,
                   Exchange& exchange = no_exchange());

/// Gives every process the numbers of rank 0's model.
void broadcast_model(Model& model, Exchange& exchange);

}  // namespace deepwell

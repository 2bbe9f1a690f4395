#pragma once

#include "deepwell/server/protocol.h"

namespace deepwell::server {

/// One version of the weights, as workers get it.
struct Edition {
  std::int64_t version = kNoVersion;
  Payload whole;
  /// In 16 bits: what leads here from the last few versions, the oldest first.
  std::vector<Payload> changes;
  /// [task]
  std::vector<TabulatingProgram::State> tables;

  /// The shortest way here for a worker that has version `held`, as Assignment::changes and its
  /// payload.
  std::pair<std::int64_t, std::vector<Payload>> way_from(std::int64_t held) const;
};

/// Makes the editions. In 16 bits, each is the last one plus the rounded difference between that
/// and the weights. What one rounding loses is thus in the next difference, and does not build up.
class Publisher {
 public:
  Publisher(Arrays weights, bool narrows);

  /// Of the weights as they are now.
  Edition publish();

 private:
  Arrays weights_;
  bool narrows_;
  Arrays difference_;
  ArrayPool wholes_, changes_;
  Edition last_;
};

}  // namespace deepwell::server

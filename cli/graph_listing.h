#pragma once

#include "deepwell/graph/graph.h"
#include "deepwell/runtime/footprint.h"

namespace deepwell::cli {

/// A graph at one stage of compiling, with what it would take to run.
struct Listing {
  Graph graph;
  /// If it is given, the nodes are listed as they run, by stage. Otherwise they are by module.
  std::optional<Schedule> fused;
  /// What the costs are counted for, in numbers and in words.
  Bindings extents;
  std::string sample;
  PlannedMemory memory;
  /// How often each rule applied.
  std::map<std::string, std::int64_t> rules;
};

std::string as_text(const Listing& listing);
std::string as_dot(const Listing& listing);

}  // namespace deepwell::cli

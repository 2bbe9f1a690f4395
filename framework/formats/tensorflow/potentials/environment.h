#pragma once

#include "deepwell/tensorflow/potentials/frozen_graph.h"

namespace deepwell::tensorflow {

/// The operations that make an environment matrix. The last two are their names before version 2.
inline constexpr std::string_view kEnvironmentOperations =
    "ProdEnvMatA|ProdEnvMatAMix|ProdEnvMatR|DescrptSeA|DescrptSeR";

/// The attributes of one of those.
struct StoredEnvironment {
  explicit StoredEnvironment(const NodeDef& node);

  bool shares_slots;
  std::int64_t columns;  // 1 or 4
  double rcut, rcut_smth;
  Integers sel;
  std::int64_t slots = 0;
};

/// Those of a graph, in order, with the suffixes of their scopes, which a hybrid numbers.
std::vector<std::pair<std::string, const NodeDef*>> find_environments(const FrozenGraph& graph);

/// Places the statistics of one at PATH.environment. Returns whether it has a mean.
bool read_statistics(const FrozenGraph& graph, const NodeDef& node, const std::string& path,
                     Blueprint& blueprint);

}  // namespace deepwell::tensorflow

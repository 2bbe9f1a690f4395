#include <fmt/ranges.h>

#include "deepwell/base/log.h"
#include "deepwell/cli/commands.h"
#include "deepwell/cli/data.h"
#include "deepwell/datasets/systems.h"

namespace deepwell::cli {

void neighbor_stat(const NeighborStatArguments& arguments) {
  std::vector<System> systems = read_systems(arguments.system, {});
  const std::vector<std::string> type_map =
      arguments.type_map.empty() ? joint_type_map(systems) : arguments.type_map;
  map_types(systems, type_map);
  const NeighborStatistics statistics =
      neighbor_statistics(systems, count_types(systems, type_map), arguments.rcut);
  if (arguments.type_map.empty() && !type_map.empty())
    log_info("type_map: {}", fmt::join(type_map, " "));
  log_info("min_nbor_dist: {:f}", statistics.min_distance);
  log_info("max_nbor_size: {}", format_counts(arguments.mixed_type ? Integers{statistics.max_total}
                                                                   : statistics.max_by_type));
}

}  // namespace deepwell::cli

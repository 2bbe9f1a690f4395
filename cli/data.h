#pragma once

#include <span>

#include "deepwell/atoms/neighbor_statistics.h"
#include "deepwell/base/files.h"
#include "deepwell/cli/commands.h"
#include "deepwell/train/input.h"

// What several commands do with input files and data.

namespace deepwell::cli {

/// Checks an input, and reports the keys that it ignores.
TrainingInput parse_input(const Json& json, const Path& path);

/// The systems at each location, in order. A relative location that does not exist from the working
/// directory is looked for beside `listed_in`, the file that names it.
std::vector<System> read_all(const std::vector<std::string>& locations,
                             std::span<const Field> fields, const Path& listed_in = {});

/// The systems that the flags of a command name. `head` is the task, in a multi-task input.
std::vector<System> read_source(const DataSource& source, const std::string& head,
                                std::span<const Field> fields);

/// The same, with the types of `model`.
std::vector<System> read_for(const Model& model, const DataSource& source, const std::string& head,
                             std::span<const Field> fields);

/// Runs of frames whose predictions take little memory.
std::vector<std::span<const Frame>> in_chunks(std::span<const Frame> frames);

/// Reads the pair tables of a new model. Their files are found as data is.
void load_tables(const ModelSettings& settings, const Path& listed_in);
/// The same for its frozen parts.
void load_models(ModelSettings& settings, const Path& listed_in);

/// Renumbers the systems' types for a model with that type map. For one that has none, and knows
/// its types by number, all systems must agree on what the numbers mean.
void map_types(std::span<System> systems, const std::vector<std::string>& type_map);

/// The length of the type map or, without one, the highest type plus one.
int count_types(std::span<const System> systems, const std::vector<std::string>& type_map);

/// "[37 72]"
std::string format_counts(const std::vector<std::int64_t>& counts);

}  // namespace deepwell::cli

#pragma once

#include <string>
#include <vector>

#include "deepwell/cli/commands.h"

namespace deepwell {
struct Feeds;
namespace tensorflow {
class GraphDef;
}
}  // namespace deepwell

namespace deepwell::cli {

struct GraphRunArguments {
  std::string graph;
  /// Each is NAME=FILE.npy.
  std::vector<std::string> feeds;
  std::vector<std::string> fetches;
  std::string output = ".";
};
void graph_run(const GraphRunArguments& arguments);

struct GraphShowArguments {
  ModelSource source;
  std::string stage = "rewritten";
  bool dot = false;
  /// For a plain graph.
  std::vector<std::string> feeds, fetches;
};
void graph_show(const GraphShowArguments& arguments);

/// The arrays that NAME=FILE.npy name, in the dtypes of their placeholders.
Feeds read_feeds(const tensorflow::GraphDef& definition, const std::vector<std::string>& feeds);

}  // namespace deepwell::cli

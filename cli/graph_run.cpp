#include <algorithm>
#include <cmath>

#include "deepwell/base/log.h"
#include "deepwell/base/text.h"
#include "deepwell/cli/graph_commands.h"
#include "deepwell/datasets/npy.h"
#include "deepwell/tensorflow/import.h"

namespace deepwell::cli {
namespace {

/// The numbers of a .npy file. Only floating-point ones may be rounded to fit.
Array read_npy_as(const Path& file, DType dtype) {
  constexpr double kLargestExact = 0x1p53;
  const std::string bytes = read_file(file);
  const NumericArray numbers = within(file.string(), [&] { return parse_npy(bytes); });
  Dims dims;
  for (const std::int64_t length : numbers.shape) dims.push_back(length);
  Array array = Array(dims, numbers.values).converted(dtype);
  const auto is_exact = [](double value) { return std::abs(value) < kLargestExact; };
  if (!is_floating(dtype) &&
      (array.to_vector() != numbers.values || !std::ranges::all_of(numbers.values, is_exact))) {
    throw Error("{} has numbers that are not {}, or that are beyond 2^53", file.string(), dtype);
  }
  return array;
}

std::string npy_bytes(const Array& given) {
  const Array array = given.dtype() == DType::bfloat16 ? given.converted(DType::float32) : given;
  const DType dtype = array.dtype();
  const std::string_view kind = is_floating(dtype) ? "<f" : is_integer(dtype) ? "<i" : "|b";
  return npy_header(fmt::format("{}{}", kind, byte_size(dtype)),
                    {array.dims().begin(), array.dims().end()})
      .append(reinterpret_cast<const char*>(array.bytes().data()), array.bytes().size());
}

/// A node's scopes become folders, none of which may lead elsewhere.
Path file_for(const Path& folder, const std::string& node) {
  Path file = node + ".npy";
  if (file.has_root_path() ||
      std::ranges::any_of(file, [](const Path& step) { return step == ".." || step == "."; }) ||
      node.find("//") != std::string::npos) {
    throw Error("the name of node '{}' is not a path inside {}", node, folder.string());
  }
  return folder / file;
}

}  // namespace

Feeds read_feeds(const tensorflow::GraphDef& definition, const std::vector<std::string>& feeds) {
  Feeds read;
  for (const std::string& feed : feeds) {
    within("--feed " + feed, [&] {
      const std::size_t sign = feed.find('=');
      if (sign == std::string::npos) throw Error("it is not NAME=FILE.npy");
      const tensorflow::Port port = tensorflow::Port::parse(feed.substr(0, sign));
      const tensorflow::NodeDef& node = definition.at(port.node);
      if (!node.op.starts_with("Placeholder") || port.output != 0)
        throw Error("'{}' is not a placeholder", port);
      const Array value =
          read_npy_as(feed.substr(sign + 1), node.get<tensorflow::DataType>("dtype").dtype());
      if (!read.inputs.emplace(node.name, value).second)
        throw Error("'{}' is fed twice", node.name);
    });
  }
  return read;
}

void graph_run(const GraphRunArguments& arguments) {
  const tensorflow::GraphDef definition = tensorflow::read_graph_def(arguments.graph);
  const Feeds feeds = read_feeds(definition, arguments.feeds);
  std::vector<Path> files;
  const std::vector<Array> results = within(arguments.graph, [&] {
    const tensorflow::ImportedGraph imported =
        tensorflow::import_graph(definition, {arguments.fetches, feeds});
    if (imported.outputs.empty()) throw Error("it has no outputs; name some with --fetch");
    for (const std::string& name : imported.outputs)
      files.push_back(file_for(arguments.output, name));
    return imported.run(feeds);
  });
  for (std::size_t index = 0; index < files.size(); ++index) {
    std::filesystem::create_directories(files[index].parent_path());
    write_file(files[index], npy_bytes(results[index]));
    log_info("wrote {}{} to {}", results[index].dtype(), results[index].dims(),
             files[index].string());
  }
}

}  // namespace deepwell::cli

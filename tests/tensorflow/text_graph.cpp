#include "text_graph.h"

#include "deepwell/base/text.h"

namespace deepwell::testing {
namespace {

std::string axes_text(std::string_view lengths) {
  std::string text;
  for (const std::string_view length : split(lengths, ",", EmptyParts::drop))
    text += fmt::format("dim {{ size: {} }} ", length);
  return text;
}

}  // namespace

std::string TextGraph::node(const std::string& name, const std::string& op,
                            const std::vector<std::string>& inputs, const Attributes& attributes) {
  text += fmt::format("node {{ name: '{}' op: '{}'", name, op);
  for (const std::string& input : inputs) text += fmt::format(" input: '{}'", input);
  for (const auto& [key, value] : attributes)
    text += fmt::format(" attr {{ key: '{}' value {{ {} }} }}", key, value);
  text += " }\n";
  return name;
}

std::string TextGraph::placeholder(const std::string& name, std::string_view lengths,
                                   const std::string& type) {
  return node(name, "Placeholder", {},
              {{"dtype", "type: " + type}, {"shape", "shape { " + axes_text(lengths) + "}"}});
}

std::string TextGraph::doubles(std::string_view lengths, std::string_view values,
                               std::string name) {
  return constant(std::move(name), "DT_DOUBLE", lengths, fmt::format("double_val: [{}]", values));
}

std::string TextGraph::integers(std::string_view lengths, std::string_view values) {
  return constant("", "DT_INT32", lengths, fmt::format("int_val: [{}]", values));
}

std::string TextGraph::constant(std::string name, const std::string& type, std::string_view lengths,
                                const std::string& values) {
  if (name.empty()) name = fmt::format("constant{}", text.size());
  return node(name, "Const", {},
              {{"value", fmt::format("tensor {{ dtype: {} tensor_shape {{ {}}} {} }}", type,
                                     axes_text(lengths), values)}});
}

tensorflow::ImportedGraph TextGraph::imported(const tensorflow::ImportSettings& settings) const {
  return tensorflow::import_graph(tensorflow::parse_graph_def(text), settings);
}

}  // namespace deepwell::testing

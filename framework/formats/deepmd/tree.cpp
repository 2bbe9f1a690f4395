#include "deepwell/formats/deepmd/tree.h"

#include "deepwell/formats/config_file.h"
#include "deepwell/formats/nested_lists.h"
#include "deepwell/formats/yaml_writer.h"

namespace deepwell::deepmd {
namespace {

void replace_variables(Json& node, bool is_variable, FunctionRef<Json(const Json&)> replace) {
  if (node.is_structured()) {
    for (const auto& [key, child] : node.items())
      replace_variables(child, is_variable || key == "@variables", replace);
  } else if (is_variable && !node.is_null()) {
    node = replace(node);
  }
}

bool is_yaml_array(const Json& node) {
  return node.is_object() && node.value("@class", Json()) == "np.ndarray";
}

DType from_numpy_name(const std::string& name) {
  if (name == "bool") return DType::boolean;
  if (name == "float64") return DType::float64;
  if (name == "float32" || name.ends_with("float16")) return DType::float32;
  if (name == "int64" || name == "uint64" || name == "uint32") return DType::int64;
  if (name.starts_with("int") || name.starts_with("uint")) return DType::int32;
  throw Error("an array of {:?} is not implemented", name);
}

}  // namespace

const Array& Tree::array(const Json& name) const {
  const auto entry = name.is_string() ? arrays.find(name.get<std::string>()) : arrays.end();
  if (entry == arrays.end()) throw Error("an array is missing; in its place is {}", name.dump());
  return entry->second;
}

Json Tree::map_variables(FunctionRef<Json(const Json&)> replace) const {
  Json mapped = root;
  replace_variables(mapped, false, replace);
  return mapped;
}

Tree parse_yaml_tree(const std::string& text) {
  Tree tree;
  tree.root = parse_yaml(text, [&](Json& object) {
    if (!is_yaml_array(object)) return;
    const std::string name = fmt::format("/variable_{}", tree.arrays.size());
    tree.arrays[name] =
        from_lists(object.at("value"), from_numpy_name(object.value("dtype", "float64")));
    object = name;
  });
  return tree;
}

void write_yaml(const Path& path, const Tree& tree) {
  const Json root = tree.map_variables([&](const Json& name) -> Json {
    if (!name.is_string()) return name;
    const DType dtype = tree.array(name).dtype();
    return {{"@class", "np.ndarray"},
            {"@is_variable", true},
            {"@version", 1},
            {"dtype", format_as(is_half(dtype) ? DType::float32 : dtype)},
            {"value", name}};
  });
  // One array at a time becomes lists.
  write_yaml_file(path, root, [&](const Json& node) -> std::optional<Json> {
    if (!is_yaml_array(node)) return std::nullopt;
    std::optional<Json> filled(std::in_place, node);
    filled->at("value") = to_lists(tree.array(node.at("value")));
    return filled;
  });
}

}  // namespace deepwell::deepmd

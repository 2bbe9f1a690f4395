#include "deepwell/formats/deepmd/tree.h"

#include "deepwell/formats/config_file.h"

namespace deepwell::deepmd {
namespace {

void append_numbers(const Json& lists, const Dims& dims, int axis, std::vector<double>& numbers) {
  if (axis == dims.rank()) {
    if (!lists.is_number())
      throw Error("an array holds {}, which is not a finite number", lists.dump());
    numbers.push_back(lists.get<double>());
    return;
  }
  if (!lists.is_array() || std::ssize(lists) != dims[axis])
    throw Error("an array has rows of unequal length");
  for (const Json& row : lists) append_numbers(row, dims, axis + 1, numbers);
}

Array to_array(const Json& lists) {
  Dims dims;
  for (const Json* level = &lists; level->is_array(); level = &level->front()) {
    dims.push_back(std::ssize(*level));
    if (level->empty()) break;
  }
  std::vector<double> numbers;
  append_numbers(lists, dims, 0, numbers);
  return {dims, numbers};
}

void extract_arrays(Json& node, State& arrays) {
  if (node.is_object() && node.value("@class", Json()) == "np.ndarray") {
    const std::string name = fmt::format("/variable_{}", arrays.size());
    arrays[name] = to_array(node.at("value"));
    node = name;
  } else if (node.is_structured()) {
    for (Json& child : node) extract_arrays(child, arrays);
  }
}

}  // namespace

const Array& Tree::array(const Json& name) const {
  const auto entry = name.is_string() ? arrays.find(name.get<std::string>()) : arrays.end();
  if (entry == arrays.end()) throw Error("an array is missing; in its place is {}", name.dump());
  return entry->second;
}

Tree parse_yaml_tree(const std::string& text) {
  Tree tree{parse_yaml(text), {}};
  extract_arrays(tree.root, tree.arrays);
  return tree;
}

}  // namespace deepwell::deepmd

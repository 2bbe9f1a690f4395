#include "fuzz/recipe.h"

#include <array>
#include <limits>

#include "deepwell/tensorflow/import.h"

namespace deepwell::fuzz {
namespace {

using namespace std::string_view_literals;

/// As Recipe::operand() reads them: source, type, rank, lengths, numbers.
constexpr std::array kOperands{"\2\1\2\1\1\1\2\3\4\0\0"sv,  // A placeholder for float64[2, 2]
                               "\0\0\0\1"sv,                // 1
                               "\0\0\1\1\1\0"sv,            // [1, 0]
                               "\0\0\1\1\1\1"sv,            // [1, 1]
                               "\0\0\2\1\1\0\1\1\0"sv,      // [[0, 1], [1, 0]]
                               "\0\4\1\1\1\0"sv};           // [true, false]
/// Those that have no default: num and num_split of 2, DstT, mode, and the equation ij,jk->ik.
constexpr auto kAttributes = "\5\0\2\2\0\3\2\2\0\3\3\0\0\5\10\0\1\3\1\2\4\0\2"sv;

bool runs(const std::string& bytes) {
  Recipe recipe(bytes);
  recipe.add_operation();
  try {
    import_graph(tensorflow::GraphDef(recipe.nodes)).run(recipe.feeds);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

std::vector<std::string> Recipe::examples() {
  constexpr char kMostOperands = 4;
  std::vector<std::string> lists{std::string(1, '\0')};  // A count, and that many operands.
  for (std::size_t at = 0; lists[at][0] < kMostOperands; ++at) {
    for (const std::string_view operand : kOperands) {
      lists.push_back(lists[at] + std::string(operand));
      ++lists.back()[0];
    }
  }
  std::vector<std::string> found;
  const std::size_t count = tensorflow::Operations::standard().names().size();
  for (std::size_t operation = 0; operation < count; ++operation) {
    for (const std::string& list : lists) {
      std::string bytes{static_cast<char>(operation), static_cast<char>(operation >> 8)};
      if (!runs(bytes.append(list).append(kAttributes))) continue;
      found.push_back(bytes);
      break;
    }
  }
  return found;
}

std::size_t Recipe::choice(std::size_t count) {
  std::size_t number = 0;
  for (std::size_t range = 1; range < count && !rest_.empty(); range *= 256) {
    number += range * static_cast<unsigned char>(rest_[0]);
    rest_.remove_prefix(1);
  }
  return number % count;
}

std::int64_t Recipe::integer() {
  using Wide = std::numeric_limits<std::int64_t>;
  using Narrow = std::numeric_limits<std::int32_t>;
  if (const auto small = static_cast<std::int64_t>(choice(16)); small < 15)
    return small < 10 ? small % 5 : 9 - small;
  return one_of<std::int64_t>(
      {7, 300, 1 << 16, Narrow::max(), Narrow::min(), Wide::max() / 2, Wide::max(), Wide::min()});
}

tensorflow::DataType Recipe::type() {
  return one_of<tensorflow::DataType>({{"DT_INT32", DType::int32},
                                       {"DT_DOUBLE", DType::float64},
                                       {"DT_INT64", DType::int64},
                                       {"DT_FLOAT", DType::float32},
                                       {"DT_BOOL", DType::boolean},
                                       {"DT_HALF", DType::float16}});
}

tensorflow::Port Recipe::operand() {
  enum Source : std::uint8_t { constant, earlier, placeholder };
  const Source source = one_of({constant, earlier, placeholder});
  if (source == earlier && !nodes.empty())
    return {nodes[nodes.size() - 1 - choice(nodes.size())].name, one_of({0, 0, 0, 1})};

  tensorflow::StoredTensor value{type()};
  Dims dims;
  for (std::size_t rank = choice(5); rank > 0; --rank) dims.push_back(one_of({1, 2, 3, 0, 4}));
  value.lengths.assign(dims.begin(), dims.end());
  Integers numbers(dims.count());
  for (std::size_t at = 0; at < numbers.size(); ++at)
    numbers[at] = at < 8 ? integer() : numbers[at - 8];
  value.numbers = Array({dims.count()}, numbers).converted(value.type.dtype());

  tensorflow::NodeDef node{std::to_string(nodes.size()), "Const", {}, {}, {{"dtype", value.type}}};
  if (source == placeholder) {
    node.op = "Placeholder";
    for (std::int64_t& length : value.lengths) length = one_of<std::int64_t>({length, -1});
    node.attributes["shape"] = tensorflow::PartialShape{value.lengths};
    feeds.inputs[node.name] = value.numbers.view(dims);
  } else {
    node.attributes["value"] = value;
  }
  return {nodes.emplace_back(std::move(node)).name};
}

void Recipe::add_attribute(tensorflow::NodeDef& node) {
  tensorflow::AttributeValue value;
  std::string key;
  switch (choice(6)) {
    case 0:
      key = one_of({"axis", "batch_dims", "num", "num_split", "begin_mask", "end_mask",
                    "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"});
      value = integer();
      break;
    case 1:
      key = one_of({"keep_dims", "exclusive", "reverse", "transpose_a", "transpose_b", "adj_x",
                    "adj_y", "is_training"});
      value = one_of({true, false});
      break;
    case 2:
      key = one_of({"DstT", "Tout", "out_type", "output_type", "index_type"});
      value = type();
      break;
    case 3:
      key = one_of({"mode", "data_format"});
      value = std::string(one_of({"REFLECT", "SYMMETRIC", "NCHW"}));
      break;
    case 4:
      key = "squeeze_dims";
      value = Integers{integer(), integer()};
      break;
    default:
      key = "equation";
      std::string& equation = value.emplace<std::string>();
      for (std::size_t left = choice(10); left > 0; --left)
        equation += one_of({"i", "j", "k", ",", "->", "..."});
  }
  node.attributes[key] = value;
}

void Recipe::add_operation() {
  static const std::vector<std::string> names = tensorflow::Operations::standard().names();
  tensorflow::NodeDef node{.op = names[choice(1 << 16) % names.size()]};
  for (std::size_t left = choice(6); left > 0; --left) node.inputs.push_back(operand());
  for (std::size_t left = choice(6); left > 0; --left) add_attribute(node);
  node.name = std::to_string(nodes.size());
  nodes.push_back(std::move(node));
}

void Recipe::drop_operation() { nodes.pop_back(); }

}  // namespace deepwell::fuzz

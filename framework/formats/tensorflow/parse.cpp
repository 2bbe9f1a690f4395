#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/text_format.h>
#include <graph_def.pb.h>

#include <algorithm>
#include <cstring>
#include <limits>

#include "deepwell/tensorflow/graph_def.h"

namespace deepwell::tensorflow {
namespace {

namespace protobuf = google::protobuf;

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

DataType read_type(schema::Type given) {
  constexpr int kReference = 100;  // Added to the type of a variable's output.
  const auto type = static_cast<schema::Type>(given % kReference);
  static const std::map<schema::Type, DType> ours{
      {schema::DT_BOOL, DType::boolean},      {schema::DT_INT32, DType::int32},
      {schema::DT_INT64, DType::int64},       {schema::DT_HALF, DType::float16},
      {schema::DT_BFLOAT16, DType::bfloat16}, {schema::DT_FLOAT, DType::float32},
      {schema::DT_DOUBLE, DType::float64}};
  if (!schema::Type_IsValid(given)) return {std::to_string(given)};
  return {std::string(schema::Type_Name(type)),
          ours.contains(type) ? std::optional(ours.at(type)) : std::nullopt};
}

PartialShape read_shape(const schema::TensorShape& shape) {
  if (shape.unknown_rank()) return {};
  Integers lengths;
  lengths.reserve(shape.dim_size());
  for (const auto& axis : shape.dim()) lengths.push_back(axis.size());
  return {lengths};
}

/// The elements of `list`, as the bits of a dtype of their size.
template <class Bits, class List>
Array listed_numbers(DType dtype, const List& list) {
  Array numbers(dtype, {std::ssize(list) * std::int64_t{sizeof(Bits)} / byte_size(dtype)});
  std::byte* next = numbers.bytes().data();
  for (const auto element : list) {
    const auto bits = static_cast<Bits>(element);
    std::memcpy(next, &bits, sizeof(bits));
    next += sizeof(bits);
  }
  return numbers;
}

Array read_numbers(const schema::Tensor& tensor, DType dtype, double count) {
  if (const std::string& content = tensor.tensor_content(); !content.empty()) {
    if (count * static_cast<double>(byte_size(dtype)) != static_cast<double>(content.size())) {
      throw Error("its value has {} bytes, for {} numbers of {}", content.size(), count, dtype);
    }
    if (dtype == DType::boolean) return listed_numbers<bool>(dtype, content);
    Array numbers(dtype, {std::ssize(content) / byte_size(dtype)});
    std::memcpy(numbers.bytes().data(), content.data(), content.size());
    return numbers;
  }
  if (dtype == DType::boolean) return listed_numbers<bool>(dtype, tensor.bool_val());
  if (dtype == DType::int32) return listed_numbers<std::int32_t>(dtype, tensor.int_val());
  if (dtype == DType::int64) return listed_numbers<std::int64_t>(dtype, tensor.int64_val());
  if (dtype == DType::float32) return listed_numbers<float>(dtype, tensor.float_val());
  if (dtype == DType::float64) return listed_numbers<double>(dtype, tensor.double_val());
  return listed_numbers<std::uint16_t>(dtype, tensor.half_val());
}

StoredTensor read_tensor(const schema::Tensor& tensor) {
  StoredTensor stored{read_type(tensor.dtype()),
                      read_shape(tensor.tensor_shape()).lengths.value_or(Integers{-1})};
  stored.strings.assign(tensor.string_val().begin(), tensor.string_val().end());
  double count = 1;  // A double, which cannot wrap around.
  for (const std::int64_t length : stored.lengths) {
    if (length < 0) throw Error("its value has no definite shape");
    count *= static_cast<double>(length);
  }
  if (!stored.type.ours) return stored;
  stored.numbers = read_numbers(tensor, *stored.type.ours, count);
  const std::int64_t listed = tensor.float_val_size() + tensor.double_val_size() +
                              tensor.int_val_size() + tensor.int64_val_size() +
                              tensor.bool_val_size() + tensor.half_val_size();
  if (tensor.tensor_content().empty() && listed != stored.numbers.size()) {
    throw Error("its value is {}, but lists numbers of another type", stored.type.name);
  }
  if (static_cast<double>(stored.numbers.size()) > count) {
    throw Error("its value has {} numbers, and its shape only {}", stored.numbers.size(), count);
  }
  return stored;
}

AttributeValue read_value(const schema::Value& value) {
  if (value.has_list()) return Integers(value.list().i().begin(), value.list().i().end());
  if (value.has_s()) return value.s();
  if (value.has_i()) return value.i();
  if (value.has_f()) return static_cast<double>(value.f());
  if (value.has_b()) return value.b();
  if (value.has_type()) return read_type(value.type());
  if (value.has_shape()) return read_shape(value.shape());
  if (value.has_tensor()) return read_tensor(value.tensor());
  return {};
}

NodeDef read_node(const schema::Node& given) {
  NodeDef node{given.name(), given.op()};
  for (const std::string& input : given.input()) {
    if (input.starts_with('^')) {
      node.control_inputs.push_back(input.substr(1));
    } else {
      node.inputs.push_back(Port::parse(input));
    }
  }
  for (const auto& entry : given.attr()) node.attributes[entry.key()] = read_value(entry.value());
  return node;
}

/// Keeps the first. An unknown field counts only in a tensor or shape, where a misspelt one would
/// pass for zeros.
class TextProblems final : public protobuf::io::ErrorCollector {
 public:
  void RecordError(int line, int /*column*/, absl::string_view message) override {
    if (first.empty()) first = fmt::format("line {}: {}", line + 1, std::string(message));
  }
  void RecordWarning(int line, int column, absl::string_view message) override {
    if (message.find("schema.Tensor") != absl::string_view::npos)
      RecordError(line, column, message);
  }

  std::string first;
};

/// Text takes reflection, which comes from a pool of our own.
std::string text_to_binary(std::string_view text) {
  constexpr int kMaxNesting = 100;
  static constexpr unsigned char kSchema[] = {
#include <descriptors.inc>
  };
  protobuf::FileDescriptorSet files;
  if (!files.ParseFromArray(kSchema, sizeof kSchema)) throw Error("the built-in schema is damaged");
  protobuf::DescriptorPool pool;
  const auto* type = pool.BuildFile(files.file(0))->FindMessageTypeByName("Graph");
  protobuf::DynamicMessageFactory factory;
  const std::unique_ptr<protobuf::Message> graph(factory.GetPrototype(type)->New());

  TextProblems problems;
  protobuf::TextFormat::Parser parser;
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMaxNesting);
  parser.RecordErrorsTo(&problems);
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (!parser.ParseFromString({text.data(), text.size()}, graph.get()) || !problems.first.empty()) {
    throw Error("the text graph is cut off or damaged: {:.300}", problems.first);
  }
  return graph->SerializeAsString();
}

/// Removes white space and comments from the front.
void skip_blanks(std::string_view& text) {
  while (!text.empty() && (text[0] == '#' || std::isspace(static_cast<unsigned char>(text[0])))) {
    text.remove_prefix(text[0] == '#' ? std::min(text.find('\n'), text.size()) : 1);
  }
}

/// Whether it starts with one of a GraphDef's fields, and the bracket that opens it.
bool looks_like_text(std::string_view text) {
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  skip_blanks(text);
  for (const std::string_view field : {"node", "versions", "library", "debug_info"}) {
    if (!text.starts_with(field)) continue;
    text.remove_prefix(field.size());
    skip_blanks(text);
    if (text.starts_with(':')) text.remove_prefix(1);
    skip_blanks(text);
    return text.find_first_of("{<[") == 0;
  }
  return false;
}

/// Whether it starts with the tag of one of those fields, and has a byte that text would not.
bool looks_like_binary(std::string_view bytes) {
  const auto is_control = [](unsigned char byte) { return byte < ' ' && std::isspace(byte) == 0; };
  return bytes.find_first_of("\x0a\x12\x22") == 0 && std::ranges::any_of(bytes, is_control);
}

}  // namespace

bool looks_like_graph_def(std::string_view start) {
  return looks_like_binary(start) || looks_like_text(start);
}

GraphDef parse_graph_def(std::string_view bytes) {
  if (bytes.size() > std::numeric_limits<int>::max()) throw Error("a GraphDef has at most 2 GB");
  // A binary one may begin with the bytes of a line break and a comment.
  const bool is_binary = looks_like_binary(bytes);
  if (!is_binary && !looks_like_text(bytes))
    throw Error("it is not a TensorFlow GraphDef. A SavedModel or checkpoint must be frozen first");
  schema::Graph graph;
  if (!(is_binary ? graph.ParseFromString({bytes.data(), bytes.size()})
                  : graph.ParseFromString(text_to_binary(bytes)))) {
    throw Error("the graph is cut off or damaged");
  }
  std::vector<NodeDef> nodes;
  nodes.reserve(graph.node_size());
  for (const schema::Node& node : graph.node()) {
    nodes.push_back(within(fmt::format("node {:?}", node.name()), [&] { return read_node(node); }));
  }
  return GraphDef(std::move(nodes));
}

}  // namespace deepwell::tensorflow

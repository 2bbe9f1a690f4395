#include "values.h"

#include <algorithm>

#include "deepwell/datasets/type_maps.h"
#include "deepwell/formats/json_text.h"

namespace deepwell::web {
namespace {

using emscripten::convertJSArrayToNumberVector;
using emscripten::vecFromJSArray;

bool is_absent(const val& value) { return value.isUndefined() || value.isNull(); }

std::vector<Vector3> vectors_of(const val& array, std::size_t count, std::string_view what) {
  const std::vector<double> numbers = numbers_of(array, 3 * count, what);
  std::vector<Vector3> vectors(count);
  for (std::size_t at = 0; at < numbers.size(); ++at) vectors[at / 3][at % 3] = numbers[at];
  return vectors;
}

/// New names are added to `names`.
void read_frame(const val& value, std::vector<std::string>& names, Frame& frame) {
  if (!value["symbols"].isArray()) throw Error("symbols must be an array of names");
  for (const std::string& symbol : vecFromJSArray<std::string>(value["symbols"])) {
    const auto type = std::ranges::find(names, symbol) - names.begin();
    if (type == kMaxTypes) throw Error("it has more than {} kinds of atom", kMaxTypes);
    if (type == std::ssize(names)) names.push_back(symbol);
    frame.types.push_back(type);
  }
  if (frame.types.empty()) throw Error("it has no atoms");
  frame.positions = vectors_of(value["positions"], frame.types.size(), "positions");
  if (!is_absent(value["cell"]))
    std::ranges::copy(vectors_of(value["cell"], 3, "cell"), frame.cell.vectors.begin());
  frame.cell.periodic.fill(!is_absent(value["cell"]));
  if (!is_absent(value["pbc"]))
    std::ranges::copy(numbers_of(value["pbc"], 3, "pbc"), frame.cell.periodic.begin());
  if (is_absent(value["fields"])) return;
  const val names_of_fields = val::global("Object").call<val>("keys", value["fields"]);
  for (const std::string& name : vecFromJSArray<std::string>(names_of_fields))
    frame.fields[name] = convertJSArrayToNumberVector<double>(value["fields"][name]);
}

}  // namespace

val typed_array(const std::vector<Vector3>& vectors) {
  return typed_array(std::span(vectors.empty() ? nullptr : vectors[0].data(), 3 * vectors.size()));
}

std::vector<double> numbers_of(const val& array, std::size_t count, std::string_view what) {
  std::vector<double> numbers;
  if (!is_absent(array)) numbers = convertJSArrayToNumberVector<double>(array);
  if (numbers.size() != count) throw Error("{}: {} numbers, not {}", what, numbers.size(), count);
  return numbers;
}

Vector3 vector_of(const val& array) { return vectors_of(array, 1, "the point")[0]; }

val fields_value(const decltype(Frame::fields)& fields) {
  val value = val::object();
  for (const auto& [name, numbers] : fields) value.set(name, typed_array(numbers));
  return value;
}

val frame_value(const Frame& frame, const std::vector<std::string>& names) {
  const val all_symbols = val::array(names);
  val symbols = val::array();
  for (const std::int32_t type : frame.types) symbols.call<void>("push", all_symbols[type]);
  val value = val::object();
  value.set("symbols", symbols);
  value.set("positions", typed_array(frame.positions));
  const auto& [vectors, periodic] = frame.cell;
  if (vectors != Cell().vectors) {
    value.set("cell", typed_array(std::vector(vectors.begin(), vectors.end())));
    value.set("pbc", val::array(std::vector{val(periodic[0]), val(periodic[1]), val(periodic[2])}));
  }
  value.set("fields", fields_value(frame.fields));
  value.set("origin", frame.origin);
  return value;
}

System system_of(const val& frames, const Model& model) {
  System system{.name = "the frames"};
  for (const val& value : vecFromJSArray<val>(frames)) {
    const std::string origin = value["origin"].isString()
                                   ? value["origin"].as<std::string>()
                                   : fmt::format("frame {}", system.frames.size());
    system.frames.push_back({.origin = origin});
    within(origin, [&] { read_frame(value, system.type_map, system.frames.back()); });
  }
  apply_type_map(system, model.types().names);
  return system;
}

Frame frame_of(const val& frame, const Model& model) {
  return system_of(val::array(std::vector{frame}), model).frames[0];
}

void read_settings(const std::string& text, Options::Declare declare) {
  Options::read(parse_json(text), declare);
}

}  // namespace deepwell::web

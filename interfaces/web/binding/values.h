#pragma once

#include <emscripten/val.h>

#include <span>

#include "deepwell/potential/model.h"

// Between JavaScript's values and ours. module/deepwell.js describes their shapes, and turns the
// exceptions of all bound functions into errors.

namespace deepwell::web {

using emscripten::val;
using SharedModel = std::shared_ptr<Model>;

/// A typed array with a copy of the numbers.
template <class Numbers>
val typed_array(const Numbers& numbers) {
  return val(emscripten::typed_memory_view(numbers.size(), numbers.data())).call<val>("slice");
}
val typed_array(const std::vector<Vector3>& vectors);

/// `count` numbers, from any kind of array.
std::vector<double> numbers_of(const val& array, std::size_t count, std::string_view what);
Vector3 vector_of(const val& array);

val fields_value(const decltype(Frame::fields)& fields);
val frame_value(const Frame& frame, const std::vector<std::string>& names);
/// The frames of an array, with the model's types.
System system_of(const val& frames, const Model& model);
Frame frame_of(const val& frame, const Model& model);

/// Reads settings from JSON text.
void read_settings(const std::string& text, Options::Declare declare);

}  // namespace deepwell::web

#include <emscripten/bind.h>

#include <algorithm>
#include <utility>

#include "deepwell/base/log.h"
#include "deepwell/base/text.h"
#include "deepwell/base/threads.h"
#include "deepwell/datasets/xyz.h"
#include "deepwell/dynamics/dynamics.h"
#include "deepwell/formats/dw_file.h"
#include "deepwell/formats/dw_model.h"
#include "deepwell/potential/evaluator.h"
#include "values.h"

namespace deepwell::web {
namespace {

/// They wait here, since only the caller's thread can reach JavaScript's functions.
std::vector<std::string>& waiting_warnings() {
  static std::vector<std::string> warnings;
  return warnings;
}

void start(int threads) {
  set_thread_count(threads);
  set_log_sink([](LogLevel level, std::string_view message) {
    if (level <= LogLevel::warning) waiting_warnings().emplace_back(message);
  });
}

val take_warnings() { return val::array(std::exchange(waiting_warnings(), {})); }

SharedModel load(const std::string& bytes, const std::string& name, const std::string& head) {
  return within(name, [&]() -> SharedModel {
    if (!looks_like_dw(bytes))
      throw Error("it is not a .dw model; `deepwell convert-backend` makes one from other formats");
    std::unique_ptr<Model> model = parse_model(bytes, head).model;
    check_loaded(*model, name);
    if (model->types().names.empty()) throw Error("it has no type_map to name its elements");
    return model;
  });
}

val describe(const SharedModel& model) {
  val facts = val::object();
  facts.set("typeMap", val::array(model->types().names));
  facts.set("cutoff", model->neighbor_rule().cutoff);
  facts.set("predicts", model->output().total.name);
  ModelSettings settings = model->settings();
  facts.set("settings", Options::write([&](Options& inner) { settings.declare(inner); }).dump());
  return facts;
}

val save(const SharedModel& model) {
  const std::string bytes = model_bytes(std::array{Head{without_tuning(*model).get()}});
  return typed_array(std::span(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()));
}

val read_xyz(const SharedModel& model, const std::string& text, const std::string& name) {
  const Output& output = model->output();
  std::vector<Field> fields = output.is_energy ? trajectory_fields(*model) : model->input_fields();
  if (!output.is_energy) fields.insert(fields.end(), {output.total, output.per_atom});
  if (!model->settings().atomic->virtual_scales().empty()) fields.push_back(magnetic_force_label());
  const System system = parse_xyz(text, name, fields);
  val frames = val::array();
  for (const Frame& frame : system.frames)
    frames.call<void>("push", frame_value(frame, system.type_map));
  return frames;
}

class BoundEvaluator {
 public:
  explicit BoundEvaluator(SharedModel model) : model_(std::move(model)), evaluator_(*model_) {}

  val evaluate(const val& frames) {
    val results = val::array();
    for (const Prediction& prediction : evaluator_(system_of(frames, *model_).frames))
      results.call<void>("push", fields_value(prediction.fields));
    return results;
  }

 private:
  SharedModel model_;
  Evaluator evaluator_;
};

EMSCRIPTEN_BINDINGS(models) {
  emscripten::function("start", &start);
  emscripten::function("takeWarnings", &take_warnings);
  emscripten::class_<Model>("Model").smart_ptr<SharedModel>("SharedModel");
  emscripten::function("load", &load);
  emscripten::function("describe", &describe);
  emscripten::function("save", &save);
  emscripten::function("readXyz", &read_xyz);
  emscripten::class_<BoundEvaluator>("Evaluator")
      .constructor<SharedModel>()
      .function("evaluate", &BoundEvaluator::evaluate);
}

}  // namespace
}  // namespace deepwell::web

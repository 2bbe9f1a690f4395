#include <algorithm>
#include <cmath>

#include "deepwell/base/log.h"
#include "deepwell/cli/analysis.h"
#include "deepwell/cli/comparison.h"
#include "deepwell/cli/data.h"
#include "deepwell/cli/model_source.h"
#include "deepwell/datasets/npy.h"
#include "deepwell/datasets/writing.h"

namespace deepwell::cli {
namespace {

template <class Number>
void write_descriptors(Evaluator& evaluator, const System& system, const Path& path) {
  const std::int64_t atoms = std::ranges::max_element(system.frames, {}, &Frame::size)->size();
  const std::int64_t width =
      std::ranges::find(evaluator.fields(), "descriptor", &Field::name)->width;
  std::filesystem::create_directories(path.parent_path());
  AtomicFile file(path);
  file.write(
      npy_header(fmt::format("<f{}", sizeof(Number)), {std::ssize(system.frames), atoms, width}));
  for_each_prediction(
      evaluator, system.frames, [&](std::size_t /*frame*/, const Prediction& predicted) {
        const std::vector<double>& values = predicted.fields.at("descriptor");
        std::vector<Number> row(atoms * width, static_cast<Number>(NAN));
        std::ranges::transform(values, row.begin(),
                               [](double value) { return static_cast<Number>(value); });
        file.write({reinterpret_cast<const char*>(row.data()), row.size() * sizeof(Number)});
      });
  file.commit();
  log_info("saved the descriptors of {}, ({}, {}, {}), to {}", system.name, system.frames.size(),
           atoms, width, path.string());
}

}  // namespace

void eval_desc(const EvalDescArguments& arguments) {
  const std::unique_ptr<Model> model = open_model(arguments.model).model;
  Evaluator evaluator(*model, Tables::when_faster, {.descriptor = true});
  const std::vector<System> systems =
      read_for(*model, arguments.data, arguments.model.head, model->input_fields());
  const auto write = arguments.dtype == "fp16"   ? write_descriptors<_Float16>
                     : arguments.dtype == "fp32" ? write_descriptors<float>
                                                 : write_descriptors<double>;
  const std::vector<Path> names = relative_names(systems);
  for (std::size_t index = 0; index < systems.size(); ++index) {
    write(evaluator, systems[index], Path(arguments.output) / (names[index].string() + ".npy"));
  }
}

}  // namespace deepwell::cli

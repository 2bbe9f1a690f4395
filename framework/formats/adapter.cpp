#include "deepwell/formats/adapter.h"

#include "deepwell/formats/dw_file.h"
#include "deepwell/train/inheritance.h"

namespace deepwell {
namespace {

/// Of the numbers and the elements, so that it is the same in every format.
std::string checksum_of(Model& model) {
  return checksum(Json(model.types().names).dump(), state_of(model));
}

std::string checksum_of(const Array& array) { return checksum("", {{"", array}}); }

}  // namespace

Json record_origin(Model& heir, Model& base, const std::set<std::string>& inherited) {
  Json origin{{"base", checksum_of(base)}, {"arrays", Json::object()}};
  const State state = state_of(heir);
  for (const std::string& path : inherited) origin["arrays"][path] = checksum_of(state.at(path));
  return origin;
}

void save_adapter(const Path& path, const ModelFile& file) {
  if (file.origin.is_null()) {
    throw Error(
        "an adapter needs a checkpoint of a run that began with --finetune or --init-model");
  }
  Record record = serialize(file.model->settings(), *file.model);
  std::erase_if(record.state, [&](const auto& entry) {
    return file.origin.at("arrays").value(entry.first, "") == checksum_of(entry.second);
  });
  record.config = {
      {"adapter", {{"base", file.origin.at("base")}, {"result", checksum_of(*file.model)}}},
      {"model", record.config}};
  write_dw(path, record);
}

std::unique_ptr<Model> apply_adapter(const Path& path, Model& base) {
  const std::string bytes = read_file(path);
  return within(path.string(), [&] {
    const Record record = looks_like_dw(bytes) ? parse_dw(bytes) : Record();
    if (!record.config.contains("adapter")) throw Error("it is not an adapter");
    const Json& checksums = record.config.at("adapter");
    const std::unique_ptr<Model> merged_base = without_tuning(base);
    if (checksums.at("base") != checksum_of(*merged_base)) {
      throw Error(
          "it was trained from another model: that one has the checksum {}, and this one {}",
          checksums.at("base").get<std::string>(), checksum_of(*merged_base));
    }

    ModelSettings settings;
    Options::read(record.config.at("model"), [&](Options& options) { settings.declare(options); });
    const std::unique_ptr<Model> model = settings.build();
    inherit(*model, *merged_base);
    State trained = state_of(*model);
    std::erase_if(trained, [&](const auto& entry) { return !record.state.contains(entry.first); });
    copy_state(record.state, trained);
    if (checksums.at("result") != checksum_of(*model))
      throw Error("it does not rebuild the trained model");
    return without_tuning(*model);
  });
}

}  // namespace deepwell

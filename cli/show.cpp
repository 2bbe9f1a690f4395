#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "deepwell/cli/commands.h"
#include "deepwell/cli/model_source.h"
#include "deepwell/formats/checkpoints.h"

namespace deepwell::cli {
namespace {

/// The weights of each top-level part, trainable or not.
void print_size(Model& model) {
  std::map<std::string, std::int64_t> sizes;
  std::int64_t total = 0;
  for_each_parameter(model, [&](const std::string& path, const Parameter& parameter) {
    if (parameter.is_buffer()) return;
    sizes[path.find("descriptor.") != std::string::npos ? "descriptor" : "fitting-net"] +=
        parameter.array().size();
    total += parameter.array().size();
  });
  for (const auto& [part, size] : sizes) fmt::print("Parameters in {}: {}\n", part, size);
  fmt::print("Parameters in total: {}\n", total);
}

/// One line for each array, under the modules that hold it.
void print_parameters(Model& model) {
  std::vector<std::string> open;  // The components of the last path.
  std::int64_t trainable = 0;
  std::int64_t frozen = 0;
  for_each_parameter(model, [&](const std::string& path, const Parameter& parameter) {
    const std::string module(split(path, '.')[0]);
    if (path != module && (open.empty() || open.back() != module))
      fmt::print("{}\n", open.emplace_back(module));
    std::string hooks;
    for (const Hook& hook : parameter.hooks())
      hooks += (hooks.empty() ? "  with " : ", ") + hook.name();
    const Array& array = parameter.array();
    const char* role = parameter.is_buffer()   ? "buffer"
                       : parameter.trainable() ? "trained"
                                               : "frozen";
    fmt::print("{:<62} {:<24} {:>9} {}{}\n", (path == module ? "" : "  ") + path,
               fmt::format("{}{}", array.dtype(), array.dims()), array.size(), role, hooks);
    if (!parameter.is_buffer()) (parameter.trainable() ? trainable : frozen) += array.size();
  });
  fmt::print("Trainable parameters: {}\nFrozen parameters: {}\n", trainable, frozen);
}

/// A model of several parts has a section of that name in each.
void print_sections(const Json& settings, const char* key) {
  if (settings.contains(key)) fmt::print("The {} parameter is {}\n", key, settings.at(key).dump());
  for (const Json& part : settings.value("models", Json::array())) print_sections(part, key);
}

}  // namespace

void show(const ShowArguments& arguments) {
  const auto wants = [&](std::string_view attribute) {
    return arguments.attributes.empty() || std::ranges::count(arguments.attributes, attribute) > 0;
  };
  const Path path = find_model(arguments.model.path);
  std::vector<std::string> heads = model_heads(path);
  fmt::print("This is a {} model\n", heads.empty() ? "singletask" : "multitask");
  if (!heads.empty() && wants("model-branch")) {
    fmt::print("Available model branches are {}\n", Json(heads).dump());
  }
  if (arguments.attributes == std::vector<std::string>{"model-branch"}) return;

  if (heads.empty() || !arguments.model.head.empty()) heads = {arguments.model.head};
  for (const std::string& head : heads) {
    const std::unique_ptr<Model> model =
        open_model({path.string(), head, arguments.model.adapter}).model;
    const Json settings = serialize(model->settings(), *model).config;
    if (!head.empty()) fmt::print("\nBranch {}\n", Json(head).dump());
    if (arguments.attributes.empty())
      fmt::print("The model type is {}\n", settings.at("type").dump());
    if (wants("type-map")) fmt::print("The type_map is {}\n", settings.at("type_map").dump());
    if (wants("descriptor")) print_sections(settings, "descriptor");
    if (wants("fitting-net")) print_sections(settings, "fitting_net");
    if (wants("size")) print_size(*model);
    if (!arguments.attributes.empty() && wants("parameters")) print_parameters(*model);
  }
}

}  // namespace deepwell::cli

#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "deepwell/cli/commands.h"
#include "deepwell/formats/checkpoints.h"
#include "deepwell/formats/model_file.h"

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
  const Path path = find_model(arguments.model);
  std::vector<std::string> heads = model_heads(path);
  fmt::print("This is a {} model\n", heads.empty() ? "singletask" : "multitask");
  if (!heads.empty() && wants("model-branch")) {
    fmt::print("Available model branches are {}\n", Json(heads).dump());
  }
  if (arguments.attributes == std::vector<std::string>{"model-branch"}) return;

  if (heads.empty() || !arguments.head.empty()) heads = {arguments.head};
  for (const std::string& head : heads) {
    const std::unique_ptr<Model> model = load_model(path, head);
    const Json settings = serialize(model->settings(), *model).config;
    if (!head.empty()) fmt::print("\nBranch {}\n", Json(head).dump());
    if (arguments.attributes.empty())
      fmt::print("The model type is {}\n", settings.at("type").dump());
    if (wants("type-map")) fmt::print("The type_map is {}\n", settings.at("type_map").dump());
    if (wants("descriptor")) print_sections(settings, "descriptor");
    if (wants("fitting-net")) print_sections(settings, "fitting_net");
    if (wants("size")) print_size(*model);
  }
}

}  // namespace deepwell::cli

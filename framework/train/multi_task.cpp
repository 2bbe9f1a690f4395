#include "deepwell/train/multi_task.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "deepwell/base/text.h"

namespace deepwell {
namespace {

constexpr std::size_t kMaxTasks = 1024;

const Json& object_at(const Json& parent, const std::string& key, std::string_view path) {
  if (!parent.contains(key)) throw Error("{}{} is missing", path, key);
  if (!parent.at(key).is_object())
    throw Error("{}{} must be an object of keys and values", path, key);
  return parent.at(key);
}

std::vector<std::string> keys_of(const Json& object) {
  std::vector<std::string> keys;
  for (const auto& item : object.items()) {
    if (!item.key().starts_with('_')) keys.push_back(item.key());
  }
  return keys;
}

/// A table with an entry for each task, which is taken out of `parent`. Null if it is not given.
Json take_table(Json& parent, const std::string& key, std::string_view path,
                const std::vector<std::string>& names) {
  if (parent.value(key, Json()).empty()) {
    parent.erase(key);
    return {};
  }
  Json table = object_at(parent, key, path);
  parent.erase(key);
  for (const std::string& name : keys_of(table)) {
    if (std::ranges::count(names, name) > 0) continue;
    throw Error("{}{} names '{}', but the tasks are {}", path, key, name, fmt::join(names, ", "));
  }
  return table;
}

/// Replaces a name, "KEY" or "KEY:LEVEL", by its entry in shared_dict.
void resolve(Json& value, const Json& shared_dict, const std::string& prefix, TaskConfig& task) {
  if (!value.is_string()) return;
  const auto name = value.get<std::string>();
  const std::vector<std::string_view> words = split(name, ':');
  const std::string key(words[0]);
  if (!shared_dict.contains(key)) throw Error("'{}' is not in model.shared_dict", key);
  const bool embedding_alone = words.size() == 2 && words[1] == "1" && prefix != "fitting.";
  if (words.size() > 1 && !embedding_alone && (words.size() > 2 || words[1] != "0")) {
    throw Error("the level of sharing in '{}' is not implemented", name);
  }
  if (!prefix.empty())
    task.shared.push_back({key, prefix, embedding_alone ? "type_embedding." : ""});
  value = shared_dict.at(key);
}

Json resolved_model(Json model, const Json& shared_dict, TaskConfig& task) {
  for (const auto& [key, prefix] :
       {std::pair{"type_map", ""}, {"descriptor", "descriptor."}, {"fitting_net", "fitting."}}) {
    if (model.contains(key)) resolve(model[key], shared_dict, prefix, task);
  }
  if (!model.contains("descriptor") || !model["descriptor"].contains("list")) return model;
  Json& list = model["descriptor"]["list"];
  for (std::size_t index = 0; list.is_array() && index < list.size(); ++index) {
    resolve(list[index], shared_dict, fmt::format("descriptor.list.{}.", index), task);
  }
  return model;
}

void take_finetune_head(TaskConfig& task) {
  if (!task.input.contains("model") || !task.input["model"].contains("finetune_head")) return;
  const Json head = task.input["model"]["finetune_head"];
  if (!head.is_string()) throw Error("finetune_head must be the name of a head");
  task.finetune_head = head.get<std::string>();
  task.input["model"].erase("finetune_head");
}

}  // namespace

std::vector<TaskConfig> split_tasks(const Json& input) {
  if (!input.contains("model") || !input.at("model").contains("model_dict")) {
    TaskConfig only{.input = input};
    take_finetune_head(only);
    return {only};
  }
  Json common = input;
  const Json models = object_at(input.at("model"), "model_dict", "model.");
  const Json shared_dict = input.at("model").value("shared_dict", Json::object());
  for (const char* key : {"model_dict", "shared_dict"}) common["model"].erase(key);
  const std::vector<std::string> names = keys_of(models);
  if (names.empty() || std::ranges::count(names, "") > 0)
    throw Error("model.model_dict needs tasks with names");
  if (names.size() > kMaxTasks)
    throw Error("model.model_dict may have at most {} tasks", kMaxTasks);

  Json run = object_at(common, "training", "");
  const Json losses = take_table(common, "loss_dict", "", names);
  const Json data = take_table(run, "data_dict", "training.", names);
  const Json weights = take_table(run, "model_prob", "training.", names);
  const Json epochs = take_table(run, "num_epoch_dict", "training.", names);
  if (!weights.is_null() && !epochs.is_null()) {
    throw Error("training.model_prob and num_epoch_dict exclude each other");
  }

  std::vector<TaskConfig> tasks;
  for (const std::string& name : names) {
    TaskConfig& task = tasks.emplace_back(TaskConfig{name, common});
    const Json& model = object_at(models, name, "model.model_dict.");
    task.input["model"].update(
        within(name, [&] { return resolved_model(model, shared_dict, task); }));
    take_finetune_head(task);
    if (losses.contains(name)) task.input["loss"] = losses.at(name);
    task.input["training"] = run;
    task.input["training"].update(object_at(data, name, "training.data_dict."));
    const auto number = [&](const Json& table, std::string_view key) {
      if (!table.contains(name) || !table.at(name).is_number() || table.at(name) < 0) {
        throw Error("training.{}.{} must be a number that is not negative", key, name);
      }
      return table.at(name).get<double>();
    };
    if (!weights.is_null()) task.weight = number(weights, "model_prob");
    if (!epochs.is_null()) task.input["training"]["numb_epoch"] = number(epochs, "num_epoch_dict");
  }
  return tasks;
}

bool is_shared(const SharedPart& part, const std::string& path) {
  // What sets the heads on one network apart stays with each.
  const bool is_own = path.ends_with(".type_bias") || path.ends_with(".case_code");
  return path.starts_with(part.prefix + part.within) && !is_own;
}

void tie_shared_parts(std::span<const TaskConfig> tasks, std::span<Model* const> models) {
  std::map<std::string, Parameter> first;
  for (std::size_t index = 0; index < tasks.size(); ++index) {
    if (!tasks[index].shared.empty() && models[index]->types().names != models[0]->types().names) {
      throw Error("{} and {} need the same type_map", tasks[0].name, tasks[index].name);
    }
    for (const SharedPart& part : tasks[index].shared) {
      bool found = false;
      for_each_parameter(*models[index], [&](const std::string& path, Parameter& parameter) {
        if (!is_shared(part, path)) return;
        const Parameter& owner =
            first.try_emplace(part.key + '/' + path.substr(part.prefix.size()), parameter)
                .first->second;
        if (owner.stored().type() != parameter.stored().type()) {
          throw Error("{}: {} is {}, and cannot be shared with one that is {}", tasks[index].name,
                      path, parameter.stored().type(), owner.stored().type());
        }
        parameter.tie_to(owner);
        found = true;
      });
      if (!found)
        throw Error("{}: there is no {}{}* to share", tasks[index].name, part.prefix, part.within);
    }
  }
}

void set_case_code(Model& model, std::span<const TaskConfig> tasks, const std::string& name) {
  const State state = state_of(model);
  if (name.empty() || !state.contains("fitting.case_code")) return;
  const std::span<double> code = state.at("fitting.case_code").as<double>();
  if (code.size() < tasks.size()) {
    throw Error("{}: dim_case_embd is {}, but there are {} tasks", name, code.size(), tasks.size());
  }
  std::ranges::fill(code, 0);
  code[std::ranges::count_if(tasks, [&](const TaskConfig& task) { return task.name < name; })] = 1;
}

}  // namespace deepwell

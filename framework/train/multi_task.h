#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <span>

#include "deepwell/potential/model.h"

namespace deepwell {

/// A part of a model that comes from `shared_dict`.
struct SharedPart {
  /// Its key there. Parts with the same key are one.
  std::string key;
  /// How its parameters' paths begin, such as "descriptor.".
  std::string prefix;
  /// What follows that for the ones that are shared: all, or "type_embedding." alone.
  std::string within;
};

/// One task of an input, as an input of its own.
struct TaskConfig {
  /// Empty unless the input has a `model_dict`.
  std::string name;
  Json input;
  std::vector<SharedPart> shared;
  /// From `model_prob`.
  std::optional<double> weight;
  /// The pretrained head that it starts from, if the input names one.
  std::optional<std::string> finetune_head;
};

std::vector<TaskConfig> split_tasks(const Json& input);

/// Whether the parameter at that path belongs to the part, and to all tasks that have it.
bool is_shared(const SharedPart& part, const std::string& path);

/// Ties the shared parameters, their hooks' included, to those of the first model that has them.
void tie_shared_parts(std::span<const TaskConfig> tasks, std::span<Model* const> models);

/// Gives a head that has room for one the code that tells it from the other tasks'.
void set_case_code(Model& model, std::span<const TaskConfig> tasks, const std::string& name);

}  // namespace deepwell

#include "deepwell/server/job.h"

#include <nlohmann/json.hpp>
#include <unordered_map>
#include <unordered_set>

#include "deepwell/server/credentials.h"

namespace deepwell::server {
namespace {

std::vector<Parameter*> parameters_of(const std::vector<TaskSetup>& tasks) {
  std::vector<Parameter*> parameters;
  for (const TaskSetup& task : tasks) {
    for_each_parameter(task.model, [&](const std::string&, Parameter& parameter) {
      parameters.push_back(&parameter);
    });
  }
  return parameters;
}

template <class Settings>
Json as_json(Settings settings) {
  return Options::write([&](Options& options) { settings.declare(options); });
}

}  // namespace

std::string describe_job(const std::vector<TaskSetup>& tasks) {
  Json job;
  for (const TaskSetup& task : tasks) {
    job["tasks"].push_back({{"name", task.name},
                            {"input", as_json(task.input)},
                            {"truncates", task.overflow == Overflow::warn_once}});
  }
  std::unordered_map<const Node*, std::size_t> first;
  Json& ties = job["ties"];
  for (const Parameter* parameter : parameters_of(tasks)) {
    ties.push_back(first.try_emplace(parameter->stored().id(), ties.size()).first->second);
  }
  return job.dump();
}

Arrays untrained_arrays(const std::vector<TaskSetup>& tasks) {
  Arrays arrays;
  std::unordered_set<const Node*> seen;
  for (const Parameter* parameter : parameters_of(tasks)) {
    if (seen.insert(parameter->stored().id()).second && !parameter->trainable())
      arrays.push_back(parameter->array());
  }
  return arrays;
}

std::string digest_of_models(const std::vector<TaskSetup>& tasks) {
  std::string text;
  for (const TaskSetup& task : tasks) text += as_json(task.model.settings()).dump();
  return digest(text);
}

Arrays pushed_arrays(const Learner& learner, std::size_t task,
                     const DistributedSettings& settings) {
  if (settings.local_steps == 1) return learner.gradients(task);
  const Arrays& changing = learner.changing();
  return {changing.begin(), changing.begin() + std::ssize(learner.parameters())};
}

Job::Job(const std::string& description) {
  const Json job = Json::parse(description);
  for (const Json& task : job.at("tasks")) {
    TrainingInput& input = inputs_.emplace_back();
    Options::read(task.at("input"), [&](Options& options) { input.declare(options); });
    tasks_.push_back({*models_.emplace_back(input.model.build()), input, no_data_,
                      task.at("truncates").get<bool>() ? Overflow::warn_once : Overflow::fail,
                      task.at("name").get<std::string>()});
  }
  const std::vector<Parameter*> parameters = parameters_of(tasks_);
  const auto ties = job.at("ties").get<std::vector<std::size_t>>();
  if (ties.size() != parameters.size())
    throw Error("its model has {} arrays, and has {} here", ties.size(), parameters.size());
  for (std::size_t index = 0; index < ties.size(); ++index)
    parameters[index]->tie_to(*parameters.at(ties[index]));
}

}  // namespace deepwell::server

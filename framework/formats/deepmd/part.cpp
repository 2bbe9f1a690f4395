#include "deepwell/formats/deepmd/part.h"

#include <algorithm>
#include <set>
#include <utility>

#include "deepwell/base/error.h"

namespace deepwell::deepmd {
namespace {

using Pointer = Json::json_pointer;

std::string joined(const std::string& path, char separator, const std::string& step) {
  if (step.empty()) return path;
  return path.empty() && separator == '.' ? step : path + separator + step;
}

/// Whether the value is how files say that a feature is off.
bool is_off(const Json& value) { return value.empty() || value == false || value == 0; }

/// "model.descriptor.rcut" for "/model/descriptor/rcut".
std::string readable(std::string pointer) {
  std::ranges::replace(pointer, '/', '.');
  return pointer.substr(1);
}

}  // namespace

struct Part::Mapping {
  const Types& types;
  const State& own;
  /// At most one of these is being read.
  const Tree* tree = nullptr;
  const State* state_dict = nullptr;

  Tree described;
  std::set<std::string> uncompared;  // JSON pointers.

  const Json& in_file(const std::string& pointer) const {
    static const Json nothing;
    return tree->root.contains(Pointer(pointer)) ? tree->root.at(Pointer(pointer)) : nothing;
  }

  void compare(const Json& found, const Json& expected, const std::string& pointer) const {
    if (uncompared.contains(pointer) || (is_off(found) && is_off(expected))) return;
    if (found.is_object() && (expected.is_object() || expected.is_null())) {
      for (const auto& [key, value] : found.items()) {
        compare(value, expected.contains(key) ? expected.at(key) : Json(),
                joined(pointer, '/', key));
      }
    } else if (found.is_array() && expected.is_array() && found.size() == expected.size()) {
      for (std::size_t index = 0; index < found.size(); ++index) {
        compare(found[index], expected[index], fmt::format("{}/{}", pointer, index));
      }
    } else if (found != expected) {
      throw Error("{} = {:.60} is not implemented", readable(pointer), found.dump());
    }
  }
};

Step::Step(std::string tree, std::string torch, std::string own)
    : tree(std::move(tree)), torch(std::move(torch)), own(std::move(own)) {}

Part::Part(std::shared_ptr<Mapping> mapping) : mapping_(std::move(mapping)), tree_("/model") {}

void Part::read_tree(const Tree& tree, const Types& types, const State& own, Describe describe) {
  const auto mapping = std::make_shared<Mapping>(types, own, &tree);
  describe(Part(mapping));
  mapping->compare(tree.root.at("model"), mapping->described.root.at("model"), "/model");
}

void Part::read_state_dict(const State& arrays, const std::string& prefix, const Types& types,
                           const State& own, Describe describe) {
  Part root(std::make_shared<Mapping>(types, own, nullptr, &arrays));
  root.torch_ = prefix;
  describe(root);
}

Tree Part::write_tree(const Types& types, const State& own, Describe describe) {
  const auto mapping = std::make_shared<Mapping>(types, own);
  describe(Part(mapping));
  return mapping->described;
}

Part Part::child(const Step& step) const {
  Part part = *this;
  part.tree_ = joined(tree_, '/', step.tree);
  part.torch_ = joined(torch_, '.', step.torch);
  part.own_ = joined(own_, '.', step.own);
  return part;
}

Part Part::with_precision(const Json& settings) const {
  Part part = *this;
  const Json& given = settings.at("precision");
  part.precision_ = given == "default" || given == "float64" ? "float64" : "float32";
  return part;
}

Part Part::unused() const {
  mapping_->uncompared.insert(tree_);
  Part part = *this;
  part.is_unused_ = true;
  return part;
}

void Part::set(const std::string& key, Json value) const {
  mapping_->described.root[Pointer(joined(tree_, '/', key))] = std::move(value);
}

void Part::set_from(const Json& settings, Keys keys) const {
  for (const char* key : keys) set(key, settings.at(key));
}

void Part::note(const std::string& key, Json value) const {
  set(key, std::move(value));
  overlook({key.c_str()});
}

void Part::accept(const std::string& key, Json value) const {
  if (!is_writing()) set(key, std::move(value));
}

void Part::classify(const char* name, const Json& version) const {
  note("@class", name);
  note("@version", version);
}

void Part::overlook(Keys keys) const {
  for (const char* key : keys) mapping_->uncompared.insert(joined(tree_, '/', key));
}

const Array& Part::own(const std::string& name) const {
  if (!has_own(name)) throw Error("the model has no array {}", joined(own_, '.', name));
  return mapping_->own.at(joined(own_, '.', name));
}

bool Part::has_own(const std::string& name) const {
  return mapping_->own.contains(joined(own_, '.', name));
}

std::vector<std::string> Part::own_names() const {
  const std::string prefix = own_.empty() ? "" : own_ + '.';
  std::vector<std::string> names;
  for (const auto& [path, array] : mapping_->own) {
    if (path.starts_with(prefix)) names.push_back(path.substr(prefix.size()));
  }
  return names;
}

Array Part::exchange(const std::string& tree_name, const std::string& torch_name,
                     const Array& value) const {
  const std::string slot = "@variables/" + tree_name;
  State& written = mapping_->described.arrays;
  const std::string label = fmt::format("/variable_{:04}", written.size());
  note(slot, label);
  if (is_writing()) written[label] = value.clone();
  if (is_writing() || is_unused_) return value;

  const std::string pointer = joined(tree_, '/', slot);
  const std::string name =
      mapping_->tree != nullptr ? readable(pointer) : joined(torch_, '.', torch_name);
  if (lacks(tree_name, torch_name)) throw Error("the array {} is missing", name);
  const Array& found = mapping_->tree != nullptr ? mapping_->tree->array(mapping_->in_file(pointer))
                                                 : mapping_->state_dict->at(name);
  if (found.dims() != value.dims()) {
    throw Error("the array {} has shape {}, but its settings imply {}", name, found.dims(),
                value.dims());
  }
  return found;
}

void Part::array(const Step& name) const {
  own(name.own).assign(exchange(name.tree, name.torch, own(name.own)));
}

bool Part::is_absent() const {
  return mapping_->tree != nullptr && mapping_->in_file(tree_).is_null();
}

bool Part::lacks(const std::string& tree_name, const std::string& torch_name) const {
  if (mapping_->state_dict != nullptr) {
    return !mapping_->state_dict->contains(joined(torch_, '.', torch_name));
  }
  return child({"@variables/" + tree_name, "", ""}).is_absent();
}

bool Part::is_writing() const {
  return mapping_->tree == nullptr && mapping_->state_dict == nullptr;
}

bool Part::is_state_dict() const { return mapping_->state_dict != nullptr; }

const Types& Part::types() const { return mapping_->types; }

Json Part::type_map() const { return types().names.empty() ? Json() : Json(types().names); }

Json pick(const Json& source, Keys keys) {
  Json picked = Json::object();
  for (const char* key : keys) {
    if (!source.value(key, Json()).is_null()) picked[key] = source.at(key);
  }
  return picked;
}

void expect(const Json& source, const char* key, std::initializer_list<Json> known) {
  const Json value = source.value(key, Json());
  if (std::ranges::count(known, value) == 0) {
    throw Error("{} {} is not implemented", key, value.dump());
  }
}

}  // namespace deepwell::deepmd

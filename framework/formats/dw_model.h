#pragma once

#include <span>

#include "deepwell/base/files.h"
#include "deepwell/nn/serialization.h"
#include "deepwell/potential/model.h"

// Models in Deepwell's own format. model_file.h reads all formats.

namespace deepwell {

/// One model of a file.
struct ModelFile {
  std::unique_ptr<Model> model;
  /// The trainer's state, if the file is a checkpoint.
  State training;
  /// What it was fine-tuned from (adapter.h), or null.
  Json origin;
};

/// `head` chooses among those of a multi-task model.
ModelFile parse_model(std::string_view bytes, const std::string& head = "");

/// A model that is to get its numbers from a file. Throws, before it takes the memory, if the
/// settings ask for far more of them than the file can hold.
std::unique_ptr<Model> build_for_file(const ModelSettings& settings, std::uintmax_t file_size);

/// Throws if a number is not finite.
void check_finite(const State& state);
/// The same for a model from the file `name`, of whatever format. It also logs what to beware of.
void check_loaded(Model& model, const std::string& name);

/// The heads in a `model` section. Empty unless it is a multi-task model's.
std::vector<std::string> head_names(const Json& section);
/// The one that is meant by a name or an alias, in any case. Without one, the model needs a
/// default.
std::string find_head(const Json& section, const std::string& head);

struct Head {
  Model* model;
  /// Empty if it is the only one.
  std::string name;
  Json origin;
};

/// Writes a .dw file. Throws, and writes nothing, if a number is not finite.
void save_heads(const Path& path, std::span<const Head> heads, const State& training = {});
void save_model(const Path& path, Model& model, const State& training = {});
/// What save_heads() would write.
std::string model_bytes(std::span<const Head> heads);

}  // namespace deepwell

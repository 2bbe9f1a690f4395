#pragma once

#include <span>

#include "deepwell/base/files.h"
#include "deepwell/nn/serialization.h"
#include "deepwell/potential/model.h"

namespace deepwell {

/// One model of a file.
struct ModelFile {
  std::unique_ptr<Model> model;
  /// The trainer's state, if the file is a checkpoint.
  State training;
  /// What it was fine-tuned from (adapter.h), or null.
  Json origin;
};

/// Reads Deepwell's .dw, or DeePMD-kit's .dp, .yaml, .pb, .pt or .pth. The content decides, not the
/// suffix. `head` chooses among those of a multi-task model.
ModelFile read_model_file(const Path& path, const std::string& head = "");

std::unique_ptr<Model> load_model(const Path& path, const std::string& head = "");

/// The heads of a multi-task model. Empty for any other.
std::vector<std::string> model_heads(const Path& path);

struct Head {
  Model* model;
  /// Empty if it is the only one.
  std::string name;
  Json origin;
};

/// Writes a .dw file. Throws, and writes nothing, if a number is not finite.
void save_heads(const Path& path, std::span<const Head> heads, const State& training = {});
void save_model(const Path& path, Model& model, const State& training = {});

/// Whether the suffix is that of DeePMD-kit's .dp or .yaml.
bool is_deepmd_name(const Path& path);

/// Writes one of those if the suffix says so, and otherwise a .dw file. Hooks are merged.
void export_model(const Path& path, Model& model);

}  // namespace deepwell

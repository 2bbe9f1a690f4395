#pragma once

#include "deepwell/formats/dw_model.h"

namespace deepwell {

/// Reads Deepwell's .dw, or DeePMD-kit's .dp, .yaml, .pb, .pt or .pth. The content decides, not the
/// suffix. `head` chooses among those of a multi-task model.
ModelFile read_model_file(const Path& path, const std::string& head = "");

std::unique_ptr<Model> load_model(const Path& path, const std::string& head = "");

/// The heads of a multi-task model. Empty for any other.
std::vector<std::string> model_heads(const Path& path);

/// Whether the suffix is that of DeePMD-kit's .dp or .yaml.
bool is_deepmd_name(const Path& path);

/// Writes one of those if the suffix says so, and otherwise a .dw file. Hooks are merged.
void export_model(const Path& path, Model& model);

}  // namespace deepwell

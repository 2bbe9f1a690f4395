#pragma once

#include <set>

#include "deepwell/formats/model_file.h"

// An adapter is a .dw file that holds only what fine-tuning changed, and the checksum of the model
// that it started from.

namespace deepwell {

/// What a run has to remember for that. `inherited` are the paths that `heir` has taken from
/// `base`, which has no hooks.
Json record_origin(Model& heir, Model& base, const std::set<std::string>& inherited);

/// Throws if the file's model has no origin.
void save_adapter(const Path& path, const ModelFile& file);

/// The fine-tuned model, with its hooks merged. Throws unless `base` is the one that it came from.
std::unique_ptr<Model> apply_adapter(const Path& path, Model& base);

}  // namespace deepwell

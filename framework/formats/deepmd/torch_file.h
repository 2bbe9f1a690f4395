#pragma once

#include "deepwell/base/files.h"
#include "deepwell/nn/serialization.h"

namespace deepwell::deepmd {

struct TorchModel {
  /// The "model" section of the training input. It has "model_dict" if there are several heads.
  /// It is empty for a frozen linear or spin model, in which DeePMD-kit does not record it.
  Json model_params;
  /// By the keys of the state dict: "model.HEAD.atomic_model...", a lone head being "Default".
  /// Arrays may share memory with one another.
  State arrays;
  /// Only where `model_params` is empty or has use_srtab: the attributes of the frozen modules,
  /// nested as they are. Each module has an "@class", and tensors are null.
  Json modules;
  /// Of the file, in bytes.
  std::uintmax_t size = 0;
};

/// Whether a file that starts so is a zip archive, as PyTorch's files are.
inline bool looks_like_torch(std::string_view start) { return start.starts_with("PK\3\4"); }

/// A .pt checkpoint or a .pth frozen model. Nothing in it is executed.
TorchModel read_torch(const Path& path);

}  // namespace deepwell::deepmd

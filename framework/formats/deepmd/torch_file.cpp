#include "deepwell/formats/deepmd/torch_file.h"

#include "deepwell/formats/config_file.h"
#include "deepwell/formats/torch/saved_file.h"

namespace deepwell::deepmd {
namespace {

using torch::Value;

TorchModel read_frozen(torch::SavedFile& file) {
  const Value& root = file.root();
  if (!root.class_name().starts_with("__torch__.deepmd."))
    throw Error("it holds a {:?}, which is not a DeePMD-kit model", root.class_name());
  TorchModel model{Json::object(), file.tensors(root, "model.Default")};
  const Value* script = root.state->find("model_def_script");
  if (script != nullptr && !script->as_text().empty())
    model.model_params = within("model_def_script", [&] { return parse_json(script->text); });
  if (model.model_params.empty() || model.model_params.contains("use_srtab")) {
    model.modules = file.outline(root);
  }
  return model;
}

TorchModel read_checkpoint(torch::SavedFile& file) {
  const Value* inner = file.root().find("model");
  const Value& state = inner == nullptr ? file.root() : *inner;
  const Value* extra = state.find("_extra_state");
  const Value* parameters = extra == nullptr ? nullptr : extra->find("model_params");
  if (parameters == nullptr)
    throw Error("it is a PyTorch file, but has no DeePMD-kit _extra_state.model_params");
  TorchModel model{file.to_json(*parameters), file.tensors(state, "")};
  std::erase_if(model.arrays,
                [](const auto& entry) { return entry.first.starts_with("_extra_state."); });
  return model;
}

}  // namespace

TorchModel read_torch(const Path& path) {
  torch::SavedFile file(path);
  const Value& root = file.root();
  const bool is_frozen = root.kind == Value::Kind::object && root.state != nullptr;
  TorchModel model = is_frozen ? read_frozen(file) : read_checkpoint(file);
  if (!model.model_params.is_object()) throw Error("its model parameters are not a dict");
  model.size = std::filesystem::file_size(path);
  return model;
}

}  // namespace deepwell::deepmd

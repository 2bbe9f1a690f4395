#include "deepwell/formats/torch/pickle.h"

#include "deepwell/formats/deepmd/convert.h"
#include "formats/pickles.h"
#include "fuzz/target.h"
#include "support/files.h"

namespace deepwell::fuzz {
namespace {

namespace pickles = testing::pickles;

/// The input is the pickle of a PyTorch file, without its first and last instruction.
void read_pickle(std::string_view bytes) {
  static const testing::ScratchFolder folder;
  const std::string value(bytes);
  const torch::Pickle is_worth_a_file(value + ".");
  pickles::write_archive(folder / "model.pt", value,
                         {{"0", pickles::bytes_of(std::vector<double>{0, 1, 2, 3, 4, 5, 6, 7})}});
  const deepmd::TorchModel file = deepmd::read_torch(folder / "model.pt");
  if (file.model_params.contains("descriptor") || !file.modules.is_null())
    deepmd::import_model(file, "");
}

/// A whole se_e2_a model, of one type and one neuron.
std::string smallest_checkpoint() {
  using namespace pickles;
  std::string entries;
  const auto add = [&](const std::string& name, const Integers& shape) {
    entries +=
        text("model.Default.atomic_model." + name) +
        tensor("Double", "0", name.ends_with("mean") ? 0 : 1, shape, Integers(shape.size(), 0));
  };
  add("out_bias", {1, 1, 1});
  add("out_std", {1, 1, 1});
  add("descriptor.sea.mean", {1, 2, 4});
  add("descriptor.sea.stddev", {1, 2, 4});
  add("fitting_net.bias_atom_e", {1, 1});
  for (const std::string part : {"descriptor.sea", "fitting_net"}) {
    add(part + ".filter_layers.networks.0.layers.0.matrix", {1, 1});
    add(part + ".filter_layers.networks.0.layers.0.bias", {1});
  }
  const std::string parameters =
      text("type_map") + list(text("H")) + text("descriptor") +
      dict(text("type") + text("se_e2_a") + text("sel") + list("K\2") + text("rcut") + real(6) +
           text("neuron") + list("K\1") + text("axis_neuron") + "K\1" + text("set_davg_zero") +
           "\x88") +
      text("fitting_net") + dict(text("neuron") + list(""));
  return ordered_dict(entries + text("_extra_state") +
                      dict(text("model_params") + dict(parameters)));
}

Inputs pickle_seeds() {
  using namespace pickles;
  const auto setting = [](const std::string& value) {
    return dict(text("_extra_state") + dict(text("model_params") + dict(text("key") + value)));
  };
  const auto dtype = [](const std::string& code) {
    return call("numpy", "dtype", text(code)) + tuple(integer(3) + text("<")) + "b";
  };
  const auto array = [&](const std::string& code, const std::string& order) {
    return call("numpy._core.multiarray", "_reconstruct") +
           tuple(integer(1) + integers({2, 1}) + dtype(code) + order + "C\x08" +
                 bytes_of<std::int32_t>({'a', 'b'})) +
           "b";
  };
  const auto module = [](const std::string& attributes) {
    return global("__torch__.deepmd.pt", "Module") + ")\x81" + dict(attributes) + "b";
  };
  return {smallest_checkpoint(),
          setting(list(real(1.5) + "q\1h\1N\x88" + integer(-3) + dict(integer(1) + ")"))),
          setting(tensor("Float", "0", 1, {2, 3}, {1, 2})),
          setting(tensor("Bool", "0", 0, {4}, {1})),
          setting(array("i4", "\x88")),
          setting(array("U1", "\x89")),
          setting(call("numpy.core.multiarray", "scalar",
                       dtype("f2") + call("_codecs", "encode", text("ab") + text("latin1")))),
          module(text("model_def_script") + text(R"({"type_map": ["O"]})") + text("layer") +
                 module(text("matrix") + tensor("Half", "0", 0, {2}, {1})))};
}

}  // namespace

Target pickle() { return {"pickle", read_pickle, pickle_seeds}; }

}  // namespace deepwell::fuzz

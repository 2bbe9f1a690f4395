#include "deepwell/formats/deepmd/torch_file.h"

#include <random>

#include "deepwell/formats/deepmd/tree.h"
#include "deepwell/formats/torch/pickle.h"
#include "pickles.h"
#include "support/errors.h"
#include "support/files.h"

namespace deepwell {
namespace {

using namespace testing::pickles;
using namespace std::string_literals;
using deepmd::read_torch;
using Numbers = std::vector<double>;
using Storages = std::map<std::string, std::string>;

Storages six_numbers() { return {{"0", bytes_of<double>({0, 1, 2, 3, 4, 5})}}; }

std::string state_dict(const std::string& parameters, const std::string& tensors = "") {
  return ordered_dict(tensors + text("_extra_state") +
                      dict(text("model_params") + dict(parameters)));
}

deepmd::TorchModel read(const std::string& value, const Storages& storages = six_numbers(),
                        int compression = ZIP_CM_STORE) {
  const testing::ScratchFolder folder;
  write_archive(folder / "model.pt", value, storages, compression);
  return read_torch(folder / "model.pt");
}

Json read_setting(const std::string& value) {
  return read(state_dict(text("key") + value)).model_params.at("key");
}

Array read_tensor(const std::string& value, const Storages& storages = six_numbers()) {
  return read(state_dict("", text("w") + value), storages).arrays.at("w");
}

std::string numpy_dtype(const std::string& code) {
  return call("numpy", "dtype", text(code)) + tuple(integer(3) + text("<")) + "b";
}

std::string latin1(const std::string& bytes) {
  std::string utf8;
  for (const unsigned char byte : bytes) {
    if (byte >= 0x80) utf8 += static_cast<char>(0xc0 | byte >> 6);
    utf8 += static_cast<char>(byte >= 0x80 ? 0x80 | (byte & 0x3f) : byte);
  }
  return call("_codecs", "encode", text(utf8) + text("latin1"));
}

TEST_CASE("a checkpoint reads with or without its outer dict, and its optimizer is left alone") {
  const std::string state = state_dict(
      text("rcut") + real(6.5), text("model.Default.w") + tensor("Double", "0", 0, {6}, {1}));
  const std::string optimizer = dict(text("moment") + tensor("Double", "absent", 0, {6}, {1}));
  const std::string wrapped = dict(text("model") + state + text("optimizer") + optimizer);
  for (const std::string& value : {state, wrapped}) {
    const auto model = read(value);
    CHECK(model.model_params == Json{{"rcut", 6.5}});
    CHECK(model.arrays.size() == 1);
    CHECK(model.arrays.at("model.Default.w").to_vector() == Numbers{0, 1, 2, 3, 4, 5});
  }
}

TEST_CASE("a frozen model's tensors get the names that a checkpoint gives them") {
  const auto module = [](const std::string& attributes) {
    return global("__torch__.deepmd.pt", "Module") + ")\x81" + dict(attributes) + "b";
  };
  const std::string layer = module(text("matrix") + tensor("Double", "0", 1, {2}, {1}));
  const std::string tables =
      call("torch.jit._pickle", "build_tensorlist", list(tensor("Double", "0", 5, {}, {})));
  const auto model =
      read(module(text("model_def_script") + text(R"({"type_map": ["O"]})") + text("layers") +
                  module(text("0") + layer) + text("tables") + tables + text("idt") + "N"));
  CHECK(model.model_params.at("type_map") == Json{"O"});
  CHECK(model.arrays.size() == 2);
  CHECK(model.arrays.at("model.Default.layers.0.matrix").to_vector() == Numbers{1, 2});
  CHECK(model.arrays.at("model.Default.tables.0").item() == 5);

  const auto unscripted = read(module(text("rcut") + real(6) + text("layer") + layer));
  CHECK(unscripted.model_params.empty());
  CHECK(unscripted.modules.at("rcut") == 6.0);
  CHECK(unscripted.modules.at("layer").dump() ==
        R"({"matrix":null,"@class":"__torch__.deepmd.pt.Module"})");
  CHECK_FAILS(read(call("__torch__.vision", "Net") + "}b"), "not a DeePMD-kit model");
}

TEST_CASE("tensors keep their dtype, and small integers widen") {
  const auto check = [](const std::string& type, const std::string& bytes, DType dtype,
                        double value) {
    const Array array = read_tensor(tensor(type, "0", 0, {1}, {1}), {{"0", bytes}});
    CHECK(array.dtype() == dtype);
    CHECK(array.item() == value);
  };
  check("Float", bytes_of<float>({0.1F}), DType::float32, 0.1F);
  check("Half", "\x00\xbe"s, DType::float16, -1.5);
  check("BFloat16", "\xc0\x3f", DType::bfloat16, 1.5);
  check("Long", bytes_of<std::int64_t>({-5000000000}), DType::int64, -5e9);
  check("Int", bytes_of<std::int32_t>({-7}), DType::int32, -7);
  check("Short", "\xfe\xff", DType::int32, -2);
  check("Char", "\xff", DType::int32, -1);
  check("Byte", "\xff", DType::int32, 255);
  check("Bool", "\x02", DType::boolean, 1);
  CHECK_FAILS(read_tensor(tensor("ComplexFloat", "0", 0, {1}, {1})), "torch.ComplexFloatStorage");
}

TEST_CASE("tensors follow their strides and offsets, and equal views share memory") {
  const std::string transposed = tensor("Double", "0", 0, {3, 2}, {1, 3});
  const std::string row = tensor("Double", "0", 3, {1, 3}, {9, 1});
  const State arrays =
      read(state_dict("", text("a") + transposed + text("b") + transposed + text("c") + row +
                              text("d") + call("torch._utils", "_rebuild_parameter", row)))
          .arrays;
  CHECK(arrays.at("a").dims() == Dims{3, 2});
  CHECK(arrays.at("a").to_vector() == Numbers{0, 3, 1, 4, 2, 5});
  CHECK(arrays.at("c").to_vector() == Numbers{3, 4, 5});
  CHECK(overlap(arrays.at("a"), arrays.at("b")));
  CHECK(overlap(arrays.at("c"), arrays.at("d")));
  CHECK(read_tensor(tensor("Double", "0", 1, {2, 2}, {0, 2})).to_vector() == Numbers{1, 3, 1, 3});
  CHECK(read_tensor(tensor("Double", "0", 0, {2, 0}, {1, 1}), {{"0", ""}}).dims() == Dims{2, 0});
}

TEST_CASE("Python's and NumPy's values become JSON") {
  CHECK(read_setting(tuple("N\x88K\xffM\x00\x01J\xfe\xff\xff\xff\x8a\x01\x80"s)).dump() ==
        "[null,true,255,256,-2,-128]");
  CHECK(read_setting(call("__builtin__", "set", list(integer(4)))).dump() == "[4]");
  CHECK(read_setting("\x8f\x94(\x8c\x01O\x90").dump() == R"(["O"])");
  CHECK(read_setting(ordered_dict(text("b") + "N" + integer(1) + "N")).dump() ==
        R"({"b":null,"1":null})");
  CHECK(read_setting(tensor("Double", "0", 1, {2}, {2})).dump() == "[1.0,3.0]");
  CHECK(read_setting(call("numpy.core.multiarray", "scalar",
                          numpy_dtype("f8") + latin1(bytes_of<double>({-0.1})))) == -0.1);
  CHECK(read_setting(call("numpy._core.multiarray", "scalar",
                          numpy_dtype("U3") + latin1(bytes_of<char32_t>({'S', 0xc5, 0})))) == "SÅ");
  const std::string fortran_array = tuple(integer(1) + integers({2, 2}) + numpy_dtype("i8") +
                                          "\x88" + latin1(bytes_of<std::int64_t>({1, 2, 3, -4})));
  CHECK(read_setting(call("numpy._core.multiarray", "_reconstruct") + fortran_array + "b").dump() ==
        "[[1,3],[2,-4]]");
}

TEST_CASE("a function that a pickle names is not called") {
  const testing::ScratchFolder folder;
  CHECK(read_setting(call("os", "mkdir", text(folder / "made"))) == "<os.mkdir>");
  CHECK(std::filesystem::is_empty(folder.path()));
}

TEST_CASE("a tensor that does not fit its storage is refused") {
  CHECK_FAILS(read_tensor(tensor("Double", "0", 1, {6}, {1})), "w: shape [6]");
  CHECK_FAILS(read_tensor(tensor("Double", "0", -1, {2}, {2})), "reaches outside");
  CHECK_FAILS(read_tensor(tensor("Double", "0", 0, {2, 2}, {1})), "has the strides");
  CHECK_FAILS(read_tensor(tensor("Double", "1", 0, {1}, {1})), "no entry \"data/1\"");
  CHECK_THROWS_AS(read_tensor(tensor("Double", "0", 5, {2}, {-1})), Error);
}

TEST_CASE("cycles, deep nests and small files that stand for huge ones are refused") {
  CHECK_FAILS(read_setting("]q\x01h\x01"s + "a"), "contain themselves");
  CHECK_FAILS(read_setting("N" + std::string(100000, '\x85')), "nest more than 64");
  std::string doubling = "N";
  for (int level = 0; level < 50; ++level) doubling += "2\x86";
  CHECK_FAILS(read_setting(doubling), "far more data");
  CHECK_FAILS(read_tensor(tensor("Double", "0", 0, {1 << 20, 1 << 20}, {0, 0})), "far more data");
  CHECK_FAILS(read(state_dict("", text("w") + tensor("Byte", "0", 0, {1}, {1})),
                   {{"0", std::string(20 << 20, '\0')}}, ZIP_CM_DEFLATE),
              "far more data");
}

TEST_CASE("a damaged or foreign archive is refused") {
  const testing::ScratchFolder folder;
  write_archive(folder / "whole", state_dict("", text("w") + tensor("Byte", "0", 0, {1}, {1})),
                {{"0", "numbers"}});
  std::string bytes = read_file(folder / "whole");
  CHECK(deepmd::looks_like_torch(bytes));
  CHECK_FAILS(read_torch(folder.write("cut", bytes.substr(0, bytes.size() / 2))), "cut off");
  bytes[bytes.find("numbers")] = 'N';
  CHECK_FAILS(read_torch(folder.write("flipped", bytes)), "\"data/0\" is damaged");
  CHECK_FAILS(read(dict(text("weight") + "N")), "no DeePMD-kit _extra_state");
}

TEST_CASE("a pickle that is cut or changed anywhere is read or refused, and never crashes") {
  const std::string whole =
      state_dict(text("sel") + integers({4, 5}), text("w") + tensor("Double", "0", 0, {2}, {3}));
  for (std::size_t size = 0; size <= whole.size(); ++size)
    CHECK_FAILS(torch::Pickle(whole.substr(0, size)), "cut off");
  std::mt19937 random(1);  // NOLINT(bugprone-random-generator-seed)
  int refused = 0;
  for (std::size_t at = 0; at < whole.size(); ++at) {
    std::string changed = whole;
    changed[at] = static_cast<char>(random());
    try {
      read(changed);
    } catch (const std::exception&) {
      ++refused;
    }
  }
  CHECK(refused > 100);
}

TEST_CASE("DeePMD-kit's checkpoints hold the weights that its .dp files do") {
  const Path models = testing::shared_path("reference/models");
  for (const char* name : {"se_e2_a", "se_atten_v2", "dpa2", "dpa3"}) {
    const auto model = read_torch(models / name / "model.pt");
    const deepmd::Tree tree = deepmd::read_dp(models / name / "model.dp");
    CHECK(model.model_params.at("type_map") == tree.root.at("model").at("type_map"));
    const Json& layer = tree.root.at("/model/fitting/nets/networks/0/layers/0"_json_pointer);
    CHECK(identical(model.arrays.at("model.Default.atomic_model.fitting_net.filter_layers."
                                    "networks.0.layers.0.matrix"),
                    tree.array(layer.at("@variables").at("w"))));
  }
  CHECK(read_torch(models / "dpa3_multitask/model.pt").model_params.at("model_dict").size() == 2);
  const auto dpa4 =
      read_torch(testing::shared_path("deepmd-examples/water/dpa4/lmp/pretrained.pt"));
  CHECK(dpa4.model_params.at("descriptor").at("channels") == 16);
  CHECK(dpa4.arrays.size() == 69);
}

}  // namespace
}  // namespace deepwell

#include "deepwell/formats/dw_file.h"
#include "deepwell/formats/dw_model.h"
#include "deepwell/formats/json_text.h"
#include "fuzz/target.h"
#include "support/potentials.h"

namespace deepwell::fuzz {
namespace {

std::string sealed(const Record& record) {
  std::string bytes;
  write_dw(record, [&](std::string_view part) { bytes += part; });
  return bytes;
}

/// No mutated file has the right checksum. So an input may also be the `config` alone, which is
/// then put into a sound file. That has no arrays, which shows only after the model is built.
void read_dw(std::string_view bytes) {
  if (looks_like_dw(bytes)) {
    check_loaded(*parse_model(bytes).model, "input");
    return;
  }
  try {
    parse_model(sealed({parse_json(bytes)}));
  } catch (const Error& error) {
    if (std::string_view(error.what()).find("is missing") == std::string_view::npos) throw;
  }
}

Inputs dw_seeds() {
  Inputs seeds;
  const auto add_config = [&](const std::vector<Head>& heads) {
    seeds.push_back(parse_dw(model_bytes(heads)).config.dump());
  };
  Rng rng(1);
  for (const auto& item : testing::model_cases().items())
    add_config({{testing::random_model(item.key(), rng).get()}});
  for (const char* patch : {R"({"fitting_net": {"type": "dipole", "sel_type": [0]}})",
                            R"({"fitting_net": {"type": "polar"}})",
                            R"({"fitting_net": {"type": "dos", "numb_dos": 3}})",
                            R"({"fitting_net": {"type": "property", "property_name": "gap"}})"}) {
    add_config({{testing::small_model(patch).get()}});
  }
  const std::unique_ptr<Model> model = testing::small_model(
      R"({"descriptor": {"neuron": [2], "axis_neuron": 1}, "fitting_net": {"neuron": [2]}})");
  const std::vector<Head> twins{{model.get(), "Default"}, {model.get(), "other"}};
  add_config(twins);
  seeds.push_back(model_bytes(twins));
  seeds.push_back(model_bytes(std::array{Head{model.get()}}));
  return seeds;
}

}  // namespace

Target dw() { return {"dw", read_dw, dw_seeds}; }

}  // namespace deepwell::fuzz

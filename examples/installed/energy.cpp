// Prints the energy of a water molecule, by a model of O and H, through the C++ framework.

#include "deepwell/base/error.h"
#include "deepwell/formats/model_file.h"
#include "deepwell/potential/evaluator.h"

int main(int argc, char** argv) try {
  const auto model = deepwell::load_model(argc > 1 ? argv[1] : "frozen_model.dw");
  deepwell::Evaluator evaluate(*model);
  const deepwell::Frame water{.types = {0, 1, 1},
                              .positions = {{0, 0, 0}, {0.96, 0, 0}, {-0.24, 0.93, 0}}};
  fmt::print("{:.8f} eV\n", evaluate(water).energy);
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}

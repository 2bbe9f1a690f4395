#include "support/dpa4.h"

#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/generators/catch_generators_range.hpp>
#include <cmath>

#include "deepwell/potential/evaluator.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "support/potentials.h"

namespace deepwell {
namespace {

using testing::dpa4_settings;
using testing::max_difference;
using testing::random_dpa4;

/// Its edges lie along ±x and ±z, where the frames of edges have their seam and their poles. The
/// last atom has no neighbour.
Frame cross() {
  return {.types = {0, 1, 1, 0, 1},
          .positions = {{0, 0, 0}, {1.1, 0, 0}, {0, 0, -1.3}, {0.4, 1.2, 0.7}, {20, 0, 0}}};
}

TEST_CASE("DPA-4's energy does not change with a turn, and its forces are the derivatives") {
  constexpr double kStep = 1e-5;
  const char* variant = GENERATE(from_range(testing::kDpa4Variants));
  CAPTURE(variant);
  const std::unique_ptr<Model> model = random_dpa4(variant);
  Evaluator evaluate(*model);
  const Prediction predicted = evaluate(cross());

  Frame turned = cross();
  for (Vector3& position : turned.positions) {
    const auto [x, y, z] = position;
    position = {(2 * x - 2 * y + z) / 3, (2 * x + y - 2 * z) / 3, (x + 2 * y + 2 * z) / 3};
  }
  CHECK(max_difference(evaluate(turned).atom_energies, predicted.atom_energies) < 1e-11);

  std::vector<double> forces(15);
  for (std::size_t at = 0; at < forces.size(); ++at) {
    for (const double step : {-kStep, kStep}) {
      Frame moved = cross();
      moved.positions[at / 3][at % 3] += step;
      forces[at] -= evaluate(moved).energy / (2 * step);
    }
  }
  CHECK(max_difference(forces, std::vector(15, 0.0)) > 1e-4);
  CHECK(max_difference(predicted.forces, forces) < 1e-7);
}

TEST_CASE("DPA-4's second derivatives are finite at poles, at the cutoff and for a lone atom") {
  const std::unique_ptr<Model> model =
      random_dpa4(fmt::format(R"({{"precision": "{}", "message_node_so3": true, "n_focus": 2}})",
                              GENERATE("float32", "float64")));
  const Batch batch;
  const Tensor energies = model->atom_outputs(batch);
  const Tensor vectors = Edges(batch, 0).vector;
  Tensors variables = variables_of(trainable_variables(*model));
  variables.push_back(vectors);
  Program program(grad(sum(square(grad(energies, vectors))) + sum(energies), variables));
  BatchBuilder builder = model->batch_builder(batch, Overflow::fail);

  const Frame lone{.types = {0}, .positions = {{0, 0, 0}}};
  const Frame parting{.types = {0, 1}, .positions = {{0, 0, 0}, {0, 3.5 - 1e-14, 0}}};
  for (const Frame& frame : {cross(), lone, parting}) {
    const Frame* frames[]{&frame};
    for (const Array& gradient : program.run(builder.build(frames))) {
      CHECK(std::ranges::all_of(gradient.to_vector(), [](double x) { return std::isfinite(x); }));
    }
  }
}

TEST_CASE("DPA-4 refuses, by name, what it lacks or cannot build") {
  CHECK_FAILS(dpa4_settings(R"({"mlp_bias": true})"), "mlp_bias = true is not implemented");
  CHECK_FAILS(dpa4_settings(R"({"s2_activation": [true, true]})"), "s2_activation on the edges");
  CHECK_FAILS(dpa4_settings(R"({"lebedev_quadrature": false})"), "lebedev_quadrature = false");
  CHECK_NOTHROW(dpa4_settings(R"({"lebedev_quadrature": false, "ffn_so3_grid": true})"));
  CHECK_FAILS(dpa4_settings(R"({"l_schedule": [1, 2]})"), "never rise");
  CHECK_FAILS(dpa4_settings(R"({"m_schedule": [3]})"), "m_schedule must be between");
  CHECK_FAILS(dpa4_settings(R"({"m_schedule": [1, 1]})"), "one entry for each block");
  CHECK_FAILS(dpa4_settings(R"({"n_blocks": -1})"), "n_blocks must be between");
  CHECK_FAILS(dpa4_settings(R"({"n_atten_head": 3})"), "n_atten_head must divide");
  CHECK_FAILS(dpa4_settings(R"({"grid_branch": [1]})"), "grid_branch takes one count");
  CHECK_FAILS(dpa4_settings(R"({"add_chg_spin_ebd": true, "default_chg_spin": [0, 100]})"),
              "default_chg_spin takes a charge");
  CHECK_FAILS(testing::small_model(R"({"fitting_net": {"type": "dpa4_ener"}})"), "embeds types");
}

}  // namespace
}  // namespace deepwell

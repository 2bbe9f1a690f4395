#include <algorithm>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "deepwell/potential/evaluator.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "support/potentials.h"

namespace deepwell {
namespace {

using testing::max_difference;
using testing::random_frame;
using testing::small_model;

constexpr std::array<Vector3, 3> kTurn{
    {{2 / 3., -2 / 3., 1 / 3.}, {2 / 3., 1 / 3., -2 / 3.}, {1 / 3., 2 / 3., 2 / 3.}}};

/// A vector, or a matrix by rows.
std::vector<double> turned(std::span<const double> tensor) {
  std::vector<double> result(tensor.size());
  for (std::size_t to = 0; to < tensor.size(); ++to) {
    for (std::size_t from = 0; from < tensor.size(); ++from) {
      result[to] += kTurn[to % 3][from % 3] * (tensor.size() == 9 ? kTurn[to / 3][from / 3] : 1) *
                    tensor[from];
    }
  }
  return result;
}

Frame turned(Frame frame) {
  const auto turn = [](Vector3& vector) { std::ranges::copy(turned(vector), vector.begin()); };
  std::ranges::for_each(frame.positions, turn);
  std::ranges::for_each(frame.cell.vectors, turn);
  return frame;
}

std::unique_ptr<Model> with_head(std::string_view options) {
  return small_model(fmt::format(R"({{"fitting_net": {{{}}}}})", options));
}

std::vector<double> column_sums(const std::vector<double>& rows, std::size_t width) {
  std::vector<double> sums(width);
  for (std::size_t at = 0; at < rows.size(); ++at) sums[at % width] += rows[at];
  return sums;
}

TEST_CASE("dipoles and polarizabilities turn with the atoms, whatever the offsets") {
  const std::unique_ptr<Model> model =
      with_head(GENERATE(R"("type": "dipole")", R"("type": "polar", "scale": [0.5, 2])",
                         R"("type": "polar", "fit_diag": false, "shift_diag": false)"));
  Evaluator evaluate(*model);
  Rng rng(1);
  const Frame frame = random_frame(rng, 7);
  const std::string& name = model->output().total.name;
  const std::vector<double> before = evaluate(frame).fields.at(name);
  const std::vector<double> after = evaluate(turned(frame)).fields.at(name);
  CHECK(max_difference(after, turned(before)) < 1e-10);
  CHECK(max_difference(after, before) > 1e-6);
}

TEST_CASE("an intensive property is the mean over the atoms that are not excluded") {
  Rng rng(2);
  const Prediction predicted = Evaluator(*small_model(R"({"atom_exclude_types": [1], "fitting_net":
      {"type": "property", "property_name": "gap", "intensive": true}})"))(random_frame(rng, 6));
  const std::vector<double>& by_atom = predicted.fields.at("atom_gap");
  CHECK(by_atom[0] == 0);
  CHECK(std::abs(predicted.fields.at("gap")[0] - (by_atom[1] + by_atom[4]) / 2) < 1e-12);
  CHECK(predicted.fields.size() == 2);
}

TEST_CASE("sel_type excludes the other types") {
  Rng rng(3);
  const Frame frame = random_frame(rng, 6);
  const std::unique_ptr<Model> model = with_head(R"("type": "polar", "sel_type": 0)");
  CHECK(Evaluator(*model)(frame).fields ==
        Evaluator(*small_model(R"({"atom_exclude_types": [1], "fitting_net": {"type": "polar"}})"))(
            frame)
            .fields);
  CHECK(model->output().per_atom.selected_types == std::vector{0});
}

TEST_CASE("atomic virials and the descriptor come on request, and the former add up") {
  const std::unique_ptr<Model> model = small_model();
  Rng rng(4);
  Frame frame = random_frame(rng, 7);
  frame.cell.periodic[1] = GENERATE(true, false);
  frame.positions[2][0] += 50;
  CHECK(Evaluator(*model)(frame).fields.size() == 4);
  const Prediction predicted =
      Evaluator(*model, Tables::never, {.atom_virial = true, .descriptor = true})(frame);
  CHECK(max_difference(column_sums(predicted.fields.at("atom_virial"), 9), predicted.virial) <
        1e-12);
  CHECK(predicted.fields.at("descriptor").size() == std::size_t{7} * 8 * 3);
}

TEST_CASE("a head that cannot work is refused") {
  CHECK_FAILS(small_model(R"({"descriptor": {"type": "se_e2_r", "axis_neuron": null},
                              "fitting_net": {"type": "dipole"}})"),
              "a dipole head needs a descriptor that gives vectors");
  CHECK_FAILS(with_head(R"("type": "polar", "scale": [1])"), "scale has 1 entries");
  CHECK_FAILS(with_head(R"("type": "dipole", "sel_type": [2])"), "sel_type lists type 2");
  CHECK_FAILS(with_head(R"("type": "property")"), "property_name is missing");
  CHECK_FAILS(with_head(R"("type": "dos", "numb_dos": 0)"), "numb_dos must be");
  CHECK_FAILS(small_model(R"({"fitting_net": {"type": "dos", "numb_dos": 2},
                              "preset_out_bias": {"dos": [1, null]}})"),
              "has 1 numbers for type 0, but dos has 2");
  CHECK_FAILS(Evaluator(*with_head(R"("type": "dos")"), Tables::never, {.atom_virial = true}),
              "has no virial");
}

}  // namespace
}  // namespace deepwell

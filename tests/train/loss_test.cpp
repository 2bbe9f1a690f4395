#include "deepwell/train/loss.h"

#include <catch2/catch_approx.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <cmath>
#include <nlohmann/json.hpp>

#include "deepwell/potential/evaluator.h"
#include "deepwell/train/trainer.h"
#include "support/errors.h"
#include "support/potentials.h"

namespace deepwell {
namespace {

using Catch::Approx;
using Fields = decltype(Frame::fields);

Choice<LossSettings> loss_of(std::string_view json) {
  Choice<LossSettings> loss("ener");
  Options::read(Json::parse(json), [&](Options& options) { loss.declare(options); });
  return loss;
}

/// The loss, as "loss", and the columns, on two copies of a pair of atoms. Both have the
/// predictions plus `errors` as their labels, and `given` as it is. With `drop`, the second lacks
/// them all.
std::map<std::string, double> first_step(std::string_view model_patch, std::string_view loss,
                                         const Fields& errors, const Fields& given = {},
                                         bool drop = false) {
  const std::unique_ptr<Model> model = testing::small_model(model_patch);
  const Frame bare{.types = {0, 1}, .positions = {{0, 0, 0}, {0.3, 1, 0.2}}};
  Frame frame = bare;
  frame.fields = given;
  const Prediction predicted = Evaluator(*model)(frame);
  for (const auto& [name, error] : errors) {
    std::vector<double>& label = frame.fields[name] = predicted.fields.at(name);
    for (std::size_t at = 0; at < error.size(); ++at) label.at(at) += error[at];
  }
  const TrainingData data{{System{.frames = {frame, drop ? bare : frame}}}, {}};
  const TrainingInput input{.learning_rate = {.start_lr = 0.01, .stop_lr = 0.001},
                            .loss = loss_of(loss),
                            .training = {.training_data = {.batch_size = 2}, .numb_steps = 1}};
  Exchange alone;
  Trainer trainer(*model, input, data, alone);
  trainer.step();
  const Errors found = trainer.errors();
  std::map<std::string, double> named{{"loss", found.total * found.total}};
  for (const std::string& column : trainer.last_task().loss().columns()) {
    const double value = found.columns.at(named.size() - 1);
    named[column] = value;
  }
  return named;
}

TEST_CASE("the energy loss takes absolute and Huber errors, of components or of lengths") {
  // Per atom, the energy is off by 2, and one atom's force by 5.
  const auto [options, expected] = GENERATE(table<std::string, double>(
      {{R"("loss_func": "mae")", 2 + 7 / 6.},
       {R"("loss_func": "mae", "f_use_norm": true)", 2 + 5 / 2.},
       {R"("loss_func": "mae", "start_pref_pf": 1, "use_default_pf": true)", 2 + 14 / 6.},
       {R"("use_huber": true, "huber_delta": [1, 3.5, 9])", 1.5 + (4.5 + 3.5 * 2.25) / 6},
       {R"("use_huber": true, "huber_delta": 3, "f_use_norm": true)", 2 + 3 * 3.5 / 2}}));
  const auto found =
      first_step("{}", fmt::format(R"({{"start_pref_e": 1, "start_pref_f": 1, {}}})", options),
                 {{"energy", {4}}, {"force", {3, -4}}});
  CHECK(found.at("loss") == Approx(expected));
  CHECK(found.at(options.starts_with(R"("use_huber")") ? "rmse_e" : "mae_e") == Approx(2));
}

TEST_CASE("atom_ener_coeff weights the atoms' energies") {
  const auto found =
      first_step("{}", R"({"start_pref_f": 0, "limit_pref_f": 0, "enable_atom_ener_coeff": true})",
                 {}, {{"energy", {6}}, {"atom_ener_coeff", {0, 0}}});
  CHECK(found.at("rmse_e") == Approx(3));
}

TEST_CASE("the tensor loss weights atoms, and a frame without labels adds nothing") {
  const auto found =
      first_step(R"({"fitting_net": {"type": "dipole"}})",
                 R"({"type": "tensor", "pref": 2, "pref_atomic": 1, "enable_atomic_weight": true})",
                 {{"dipole", {3}}, {"atom_dipole", {1, 0, 0, 0, 2}}}, {{"atomic_weight", {4, 1}}},
                 /*drop=*/true);
  CHECK(found.at("loss") == Approx((2 * 3 + 20 / 6.) / 2));
  CHECK(found.at("rmse_global_dipole") == Approx(std::sqrt(3) / 2));
  CHECK(found.at("rmse_local_dipole") == Approx(std::sqrt(20 / 6.)));
}

TEST_CASE("the dos loss compares running sums, and shows nan without the label") {
  const auto found =
      first_step(R"({"fitting_net": {"type": "dos", "numb_dos": 5}})",
                 R"({"type": "dos", "start_pref_cdf": 1})", {{"dos", {1, 0, 1, 0, -2}}});
  CHECK(found.at("loss") == Approx((1 + 1 + 4 + 4) / 5.));
  CHECK(std::isnan(found.at("rmse_local_dos")));
}

constexpr std::string_view kProperty =
    R"({"fitting_net": {"type": "property", "property_name": "gap", "task_dim": 2}})";

TEST_CASE("the property loss is summed over the batch, except for rmse") {
  // Per atom, the errors are 1 and -3.
  const auto [name, loss, shown] =
      GENERATE(table<std::string, double, double>({{"mae", 8, 2},
                                                   {"mse", 20, 5},
                                                   {"rmse", std::sqrt(5), std::sqrt(5)},
                                                   {"smooth_mae", 4.5, 1.125}}));
  const auto found = first_step(
      kProperty,
      fmt::format(R"({{"type": "property", "loss_func": "{0}", "metric": ["{0}"], "beta": 2}})",
                  name),
      {{"gap", {2, -6}}});
  CHECK(found.at("loss") == Approx(loss));
  CHECK(found.at(name) == Approx(shown));
}

TEST_CASE("mape is relative to the label") {
  const auto found = first_step(kProperty, R"({"type": "property", "loss_func": "mape"})", {},
                                {{"gap", {1e9, -1e9}}});
  CHECK(found.at("loss") == Approx(1));
}

TEST_CASE("a loss that cannot work is refused") {
  CHECK_FAILS(first_step(kProperty, "{}", {}),
              "loss.type is 'ener', which does not fit a property model; that needs 'property'");
  CHECK_FAILS(first_step(kProperty, R"({"type": "property"})", {}),
              "no training frame has the label 'gap'");
  CHECK_FAILS(first_step(R"({"fitting_net": {"type": "polar"}})",
                         R"({"type": "tensor", "pref": 0, "pref_atomic": 0})", {}),
              "nothing would be learned");
  CHECK_FAILS(loss_of(R"({"f_use_norm": true})"), "needs use_huber");
  CHECK_FAILS(loss_of(R"({"use_huber": true, "relative_f": 1})"), "goes with neither");
  CHECK_FAILS(loss_of(R"({"huber_delta": []})"), "one positive number, or three");
  CHECK_FAILS(loss_of(R"({"type": "property", "metric": ["r2"]})"), "only these are implemented");
}

}  // namespace
}  // namespace deepwell

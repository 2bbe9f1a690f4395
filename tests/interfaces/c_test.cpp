#include <deepwell.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <thread>

#include "deepwell/formats/model_file.h"
#include "deepwell/potential/evaluator.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/numbers.h"
#include "support/potentials.h"

namespace deepwell::testing {
namespace {

using Loaded = std::unique_ptr<deepwell_model, decltype(&deepwell_free)>;

Loaded through_file(Model& model) {
  const ScratchFolder folder;
  save_model(folder / "model.dw", model);
  deepwell_model* loaded = nullptr;
  REQUIRE(deepwell_load((folder / "model.dw").c_str(), nullptr, nullptr, &loaded) == DEEPWELL_OK);
  return {loaded, deepwell_free};
}

deepwell_frame viewed(const Frame& frame) {
  deepwell_frame view{.atom_count = static_cast<std::int32_t>(frame.size()),
                      .positions = reinterpret_cast<const double*>(frame.positions.data()),
                      .types = frame.types.data()};
  std::memcpy(view.cell, frame.cell.vectors.data(), sizeof view.cell);
  std::ranges::copy(frame.cell.periodic, view.periodic);
  return view;
}

/// Room for the results of a frame, and where it is.
struct Room : Prediction {
  explicit Room(std::int64_t atoms) {
    atom_energies.assign(atoms, NAN);
    forces.assign(3 * atoms, NAN);
  }
  deepwell_result result() { return {&energy, atom_energies.data(), forces.data(), virial.data()}; }

  double difference(const Prediction& other) const {
    return std::abs(energy - other.energy) + max_difference(forces, other.forces) +
           max_difference(virial, other.virial) +
           max_difference(atom_energies, other.atom_energies);
  }
};

void check_failure(deepwell_status status, const std::string& words) {
  CHECK(status == DEEPWELL_FAILED);
  CHECK_THAT(deepwell_last_error(), Catch::Matchers::ContainsSubstring(words));
}

TEST_CASE("the C interface describes a model") {
  const Loaded loaded = through_file(*small_model(R"({"fitting_net": {"numb_aparam": 2}})"));
  const deepwell_info& info = *deepwell_describe(loaded.get());
  CHECK(info.cutoff == 4);
  REQUIRE(info.type_count == 2);
  CHECK(info.types[1].name == std::string("H"));
  CHECK(info.types[0].mass == 15.999);
  CHECK(info.kind == std::string("ener"));
  CHECK(std::array{info.output_width, info.descriptor_width, info.fparam_width,
                   info.aparam_width} == std::array{1, 24, 0, 2});
  CHECK_FALSE(info.passes_messages);
}

TEST_CASE("threads that share a model each get their own frames' results") {
  const auto model = small_model();
  const Loaded loaded = through_file(*model);
  Rng rng(1);
  std::vector<Frame> frames;
  std::vector<Room> rooms;
  for (int atoms = 0; atoms < 12; atoms += 3) {
    frames.push_back(random_frame(rng, atoms));
    rooms.emplace_back(atoms);
  }
  std::array<int, 4> failures{};
  const auto work = [&](std::size_t index) {
    const deepwell_frame frame = viewed(frames[index]);
    const deepwell_result result = rooms[index].result();
    for (int round = 0; round < 20; ++round)
      failures[index] += deepwell_evaluate(loaded.get(), 1, &frame, &result);
  };
  {
    const std::array threads{std::jthread(work, 0), std::jthread(work, 1), std::jthread(work, 2),
                             std::jthread(work, 3)};
  }
  CHECK(failures == std::array{0, 0, 0, 0});
  Evaluator evaluate(*model);
  for (std::size_t index = 0; index < frames.size(); ++index) {
    CHECK(rooms[index].difference(evaluate(frames[index])) < 1e-8);
  }
}

TEST_CASE("a chain given as a domain, with a list and ghosts, equals the periodic frame") {
  Rng rng(2);
  const auto model = random_model("dpa3", rng);
  const Loaded loaded = through_file(*model);
  const Frame chain{.types = {0, 1},
                    .positions = {{0, 0, 0}, {1.5, 0.7, 0}},
                    .cell = {{{{4.2, 0, 0}}}, {true, false, false}}};
  const Frame atoms{.types = {0, 1, 1, 0},
                    .positions = {{0, 0, 0}, {1.5, 0.7, 0}, {-2.7, 0.7, 0}, {4.2, 0, 0}}};
  const std::array first{1, 2, 3};
  const std::array second{0, 3};
  const std::array lists{first.data(), second.data()};
  const std::array counts{3, 2};
  std::array owners{1, 0};
  deepwell_domain domain{viewed(atoms), 2, counts.data(), lists.data()};

  SECTION("by owners") { domain.owners = owners.data(); }
  SECTION("by callbacks") {
    domain.context = owners.data();
    domain.to_ghosts = [](void* context, double* rows, std::int32_t width) {
      for (int at = 0; at < 2 * width; ++at)
        rows[2 * width + at] = rows[static_cast<int*>(context)[at / width] * width + at % width];
      return 0;
    };
    domain.to_owners = [](void* context, double* rows, std::int32_t width) {
      for (int at = 0; at < 2 * width; ++at)
        rows[static_cast<int*>(context)[at / width] * width + at % width] += rows[2 * width + at];
      return 0;
    };
  }
  Room room(4);
  const deepwell_result result = room.result();
  REQUIRE(deepwell_evaluate_domain(loaded.get(), &domain, &result) == DEEPWELL_OK);
  for (int at = 0; at < 6; ++at) room.forces[3 * owners[at / 3] + at % 3] += room.forces[6 + at];
  room.forces.resize(6);
  room.atom_energies.resize(2);
  CHECK(room.difference(Evaluator(*model)(chain)) < 1e-10);

  domain.to_ghosts = domain.to_owners = [](void*, double*, std::int32_t) { return 7; };
  check_failure(deepwell_evaluate_domain(loaded.get(), &domain, &result), "status 7");
}

TEST_CASE("two models deviate by half the distance between their forces") {
  const auto first = small_model();
  const auto second = small_model(R"({"fitting_net": {"seed": 5}})");
  const std::array loaded{through_file(*first), through_file(*second)};
  const std::array models{loaded[0].get(), loaded[1].get()};
  Rng rng(3);
  const Frame frame = random_frame(rng, 6);
  const deepwell_frame view = viewed(frame);
  deepwell_deviation deviation{};
  std::vector<double> atoms(6);
  REQUIRE(deepwell_evaluate_committee(2, models.data(), &view, {}, &deviation, atoms.data()) ==
          DEEPWELL_OK);

  const std::vector<double> a = Evaluator(*first)(frame).forces;
  const std::vector<double> b = Evaluator(*second)(frame).forces;
  for (std::size_t at = 0; at < a.size(); at += 3) {
    const double apart = std::hypot(a[at] - b[at], a[at + 1] - b[at + 1], a[at + 2] - b[at + 2]);
    CHECK(std::abs(atoms[at / 3] - apart / 2) < 1e-10);
  }
  CHECK(deviation.max_force == std::ranges::max(atoms));
  CHECK(deviation.min_virial > 0);
}

TEST_CASE("bad arguments give a status and a message, and leave the model usable") {
  deepwell_model* missing = nullptr;
  check_failure(deepwell_load("no such file", nullptr, nullptr, &missing), "there is no model");
  check_failure(deepwell_load(nullptr, nullptr, nullptr, &missing), "path is null");
  check_failure(deepwell_set_threads(0), "number of threads");

  const Loaded loaded = through_file(*small_model());
  Frame frame{.types = {0, 2}, .positions = {{0, 0, 0}, {1, 0, 0}}};
  deepwell_frame view = viewed(frame);
  Room room(2);
  deepwell_result result = room.result();
  const auto evaluate = [&] { return deepwell_evaluate(loaded.get(), 1, &view, &result); };
  check_failure(deepwell_evaluate(nullptr, 1, &view, &result), "model is null");
  check_failure(deepwell_evaluate(loaded.get(), -1, &view, &result), "-1 rows");
  check_failure(evaluate(), "has type 2");
  frame.types[1] = 1;
  view.periodic[0] = true;
  check_failure(evaluate(), "frame 0");
  view.periodic[0] = false;
  result.magnetic_forces = result.forces;
  check_failure(evaluate(), "does not predict force_mag");
  result.magnetic_forces = nullptr;
  CHECK(evaluate() == DEEPWELL_OK);

  const deepwell_domain domain{view, 3};
  check_failure(deepwell_evaluate_domain(loaded.get(), &domain, &result), "cannot own 3");
  deepwell_deviation deviation{};
  check_failure(deepwell_evaluate_committee(0, nullptr, &view, {}, &deviation, nullptr),
                "0 models");
}

}  // namespace
}  // namespace deepwell::testing

#include <catch2/generators/catch_generators.hpp>
#include <cmath>

#include "deepwell/server/apprentice.h"
#include "deepwell/server/publisher.h"
#include "support/errors.h"
#include "support/numbers.h"
#include "support/potentials.h"

namespace deepwell::server {
namespace {

using testing::max_difference;
using testing::random_array;

TEST_CASE("a sum has the same bits in any order") {
  const DType dtype = GENERATE(DType::float32, DType::float64);
  const int count = GENERATE(1, 2, 3, 9);
  Rng rng(1);
  std::vector<Payload> terms;
  const Arrays plain{Array(DType::float64, {2500})};
  for (int term = 0; term < count; ++term) {
    const double size = std::pow(10, term % 4);
    terms.push_back(
        std::make_shared<Arrays>(1, random_array(rng, {2500}, -size, size).converted(dtype)));
    add(plain, 1, *terms.back(), plain);
  }
  ArrayPool pool;
  const auto shuffled_sum = [&] {
    rng.shuffle(std::span(terms));
    OrderlessSum sum;
    for (const Payload& term : terms) sum.add(term, pool);
    Array total(DType::float64, {2500});
    sum.write({&total, 1});
    return total;
  };
  const Array first = shuffled_sum();
  CHECK(max_difference(first, plain[0]) < 1e-11);
  for (int trial = 0; trial < 5; ++trial) CHECK(identical(shuffled_sum(), first));
}

TEST_CASE("a number that is not finite is found in any place and precision") {
  const DType dtype = GENERATE(DType::bfloat16, DType::float32, DType::float64);
  std::vector<double> values(2050, 3e38);
  CHECK(all_finite(Arrays{Array({2050}, values).converted(dtype)}));
  values[GENERATE(0, 2049)] = GENERATE(-HUGE_VAL, std::nan(""));
  CHECK_FALSE(all_finite(Arrays{Array::scalar(1.0), Array({2050}, values).converted(dtype)}));
}

TEST_CASE("narrowed changes keep a worker at the server's edition, and that near the weights") {
  Rng rng(1);
  const Arrays weights{random_array(rng, {30, 10})};
  const Arrays at_worker{Array(DType::float64, {300})};
  Publisher publisher(weights, /*narrows=*/true);
  std::int64_t held = kNoVersion;
  std::int64_t wholes = 0;
  for (int step = 0; step < 400; ++step) {
    const Edition edition = publisher.publish();
    CHECK(max_difference(edition.whole->at(0), weights[0].view({300})) < 1e-3 / 250);
    add(weights, 1, Arrays{random_array(rng, {300}, 0, 1e-3)}, weights);
    if (step % 3 != 0 || step == 150) continue;  // The worker misses some, and once too many.
    const auto [changes, payloads] = edition.way_from(std::exchange(held, edition.version));
    wholes += changes == Assignment::kWholeWeights ? 1 : 0;
    for (const Payload& payload : payloads)
      changes < 0 ? copy(*payload, at_worker) : add(at_worker, 1, *payload, at_worker);
    CHECK(identical(at_worker[0], edition.whole->at(0)));
  }
  CHECK(wholes == 2);
}

TEST_CASE("narrowed pushes add up to the exact gradients, but for the last rounding") {
  const std::unique_ptr<Model> model = testing::small_model();
  Rng rng(1);
  Frame frame = testing::random_frame(rng, 6);
  frame.fields = {{"energy", {1}}, {"force", random_array(rng, {18}).to_vector()}};
  constexpr int kPushes = 20;
  const auto sum_of_pushes = [&](const std::string& transfer) {
    TrainingInput input{.model = model->settings(), .learning_rate = {.stop_lr = 1e-4}};
    input.training = {.numb_steps = 1,
                      .distributed = {.strategy = "parameter_server", .transfer = transfer}};
    const TrainingData none;
    auto job = std::make_unique<Job>(describe_job({{*model, input, none}}));
    copy_state(state_of(*model), state_of(job->tasks()[0].model));
    Apprentice apprentice(std::move(job), no_exchange());
    const Assignment assignment{.ticket = {.count = 1},
                                .steps = {{.total_frames = 1, .batches = {{&frame}}}}};
    Arrays total;
    for (int push = 0; push < kPushes; ++push) {
      const Payload payload = apprentice.carry_out(assignment).value().payloads.at(0);
      if (total.empty()) total.emplace_back(DType::float64, payload->at(0).dims());
      add(total, 1, *payload, total);
    }
    return total[0].to_vector();
  };
  const std::vector<double> exact = sum_of_pushes("exact");
  const std::vector<double> narrowed = sum_of_pushes("bfloat16");
  CHECK(exact != narrowed);
  double worst = 0;
  for (std::size_t at = 0; at < exact.size(); ++at) {
    if (std::abs(exact[at]) > 1e-20)
      worst = std::max(worst, std::abs(narrowed[at] / exact[at] - 1));
  }
  CHECK(worst < 1.0 / 250 / kPushes);
}

TEST_CASE("an assignment arrives with its frames, and no part of it is taken for the whole") {
  Rng rng(1);
  Frame frame = testing::random_frame(rng, 3);
  frame.fields = {{"energy", {1}}, {"fparam", {2, 3}}};
  const Assignment sent{.ticket = {4, 3, 2, 1},
                        .steps = {{.number = 5, .rate = 0.25, .batches = {{&frame, &frame}}}}};
  const std::string fields = encode(sent).head.substr(sizeof(Header));
  const auto received = decode<Assignment>(fields);
  CHECK(encode(received).head == encode(sent).head);
  const Frame& copy = *received.steps.at(0).batches.at(0).at(1);
  CHECK((copy.positions == frame.positions && copy.types == frame.types &&
         copy.fields == frame.fields));
  CHECK((copy.cell.vectors == frame.cell.vectors && copy.cell.periodic == frame.cell.periodic));

  for (std::size_t length = 0; length < fields.size(); ++length)
    CHECK_FAILS(decode<Assignment>(fields.substr(0, length)), "cut off");
  CHECK_FAILS(decode<Assignment>(fields + '\0'), "more than its fields");
}

TEST_CASE("an assignment whose counts are out of range is refused") {
  const auto received = [](const Assignment& sent) {
    return decode<Assignment>(encode(sent).head.substr(sizeof(Header)));
  };
  constexpr auto kLargest = std::numeric_limits<std::int64_t>::max();
  constexpr Ticket kOneShare{.count = 1};
  CHECK_FAILS(received({.ticket = {.count = 0}}), "0 as its count");
  CHECK_FAILS(received({.ticket = {.version = -kLargest, .count = 1}}), "as its version");
  CHECK_FAILS(received({.ticket = kOneShare, .changes = kLargest}), "as its changes");
  CHECK_FAILS(received({.ticket = kOneShare, .table_pieces = kLargest}), "as its table_pieces");
  CHECK_FAILS(received({.ticket = kOneShare, .table_runs = kLargest}), "as its table_runs");
}

}  // namespace
}  // namespace deepwell::server

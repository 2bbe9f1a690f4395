#include "deepwell/server/ledger.h"

#include "deepwell/server/delay_compensation.h"
#include "support/errors.h"
#include "support/potentials.h"

namespace deepwell::server {
namespace {

/// A ledger for a run of 20 steps, with a clock that the test moves.
struct Books {
  explicit Books(const DistributedSettings& settings, std::vector<std::int64_t> pauses = {})
      : ledger(course(), 0, settings, std::move(pauses)) {}

  Course course() {
    Rng rng(1);
    data.training.emplace_back().frames.assign(5, testing::random_frame(rng, 3));
    input.training = {.training_data = {.batch_size = 1}, .numb_steps = 20};
    input.learning_rate.stop_lr = 1e-4;
    return {{{*model, input, data}}, 1};
  }
  std::optional<Ticket> assign(WorkerId worker, std::int64_t ranks = 1) {
    return ledger.assign(worker, ranks, {2, 4}, now);
  }
  void deliver(const std::optional<Ticket>& ticket) {
    REQUIRE(ledger.is_wanted(ticket.value()));
    ledger.accept({*ticket}, std::make_shared<Arrays>());
  }

  std::unique_ptr<Model> model = testing::small_model();
  TrainingInput input;
  TrainingData data;
  Clock::time_point now;
  Ledger ledger;
};

TEST_CASE("a round has a share for each rank present, and a lost group's go to whoever is left") {
  Books books({});
  const Ticket lost = books.assign(1, 3).value();
  CHECK(lost.count == 3);
  books.deliver(books.assign(2, 3));
  CHECK_FALSE(books.assign(2));

  books.ledger.release(1);
  books.deliver(books.assign(2));
  CHECK_FALSE(books.ledger.is_wanted(lost));  // Its sum has a share that is counted already.
  CHECK_FALSE(books.ledger.take_complete());
  books.deliver(books.assign(2, 3));
  CHECK(books.ledger.take_complete().value().steps.at(0).batches.size() == 4);
  CHECK_FALSE(books.ledger.take_complete());
}

TEST_CASE("an overdue share is offered again, and the first to deliver it counts") {
  Books books({.batches_per_step = 1, .timeout = 10});
  const auto slow = books.assign(1);
  books.now += std::chrono::seconds(9);
  CHECK_FALSE(books.assign(2));
  books.now += std::chrono::seconds(2);
  const Ticket spare = books.assign(2).value();
  CHECK_FALSE(books.assign(3));
  books.deliver(slow);
  CHECK_FALSE(books.ledger.is_wanted(spare));
}

TEST_CASE("a failed share goes to another worker, and back only when all have failed") {
  Books books({.batches_per_step = 1});
  CHECK(books.ledger.fail(1, books.assign(1).value(), books.now) == 1);
  CHECK(books.ledger.has_failed(1));
  CHECK_FALSE(books.ledger.has_failed(2));
  CHECK_FALSE(books.assign(1));
  CHECK(books.ledger.fail(2, books.assign(2).value(), books.now) == 2);
  CHECK(books.assign(1));
}

TEST_CASE("one worker's failures never condemn a share, and slow work is not overdue") {
  Books books({.batches_per_step = 1, .timeout = 10});
  for (int tries = 0; tries < 4; ++tries)
    CHECK(books.ledger.fail(1, books.ledger.assign(1, 1, {1, 1}, books.now).value(), books.now) ==
          1);

  CHECK(books.assign(2));
  books.now += std::chrono::seconds(50);
  CHECK_FALSE(books.ledger.assign(3, 1, {3, 3}, books.now, 30));
  CHECK(books.ledger.assign(3, 1, {3, 3}, books.now, 20));
}

TEST_CASE("under staleness a slow worker works ahead, and a fast one keeps to fresh weights") {
  Books books({.batches_per_step = 2, .staleness = 1});
  const auto assign = [&](WorkerId worker, double seconds) {
    return books.ledger.assign(worker, 1, {2, 2, 1 + 1.0 / 3, 1}, books.now, seconds);
  };
  CHECK(assign(2, 3).value().round == 1);
  const auto first = assign(1, 1);
  CHECK(assign(3, 1).value().round == 0);
  books.deliver(first);
  books.now += std::chrono::milliseconds(900);
  CHECK_FALSE(assign(1, 1));  // The other share is due in a moment.
  books.now += std::chrono::seconds(2);
  CHECK(assign(1, 1).value().round == 1);
}

TEST_CASE("a stale push is moved by as much as the fresh ones have moved since") {
  DelayCompensation compensation(1);
  ArrayPool pool;
  // Each share's gradient is half of 10 times the version of the weights, plus noise of its own.
  const auto gradient_of = [&](std::int64_t number, std::int64_t second_version, double noise) {
    Round round{.steps = {{.batches = Batches(2)}}};
    for (const std::int64_t share : {0, 1}) {
      const std::int64_t version = share == 0 ? number : second_version;
      const double value = 5 * static_cast<double>(version) + (share == 0 ? 0 : noise);
      round.pushes[share] = {{number, version, share, 1}};
      (version == number ? round.sum : round.stale_sum)
          .add(std::make_shared<Arrays>(Arrays{Array({1}, std::vector{value})}), pool);
    }
    const Arrays target{Array(DType::float64, {1})};
    compensation.write(round, target);
    return target[0].item();
  };
  CHECK(gradient_of(1, 1, 0) == 10);
  CHECK(gradient_of(2, 1, 0.25) == 20.25);
  CHECK(gradient_of(3, 2, -0.5) == 29.5);
}

TEST_CASE("no work is given out, or taken back, that is staler than the bound") {
  Books books({.batches_per_step = 1, .staleness = 2});
  const auto oldest = books.assign(1);
  books.deliver(books.assign(2));
  books.deliver(books.assign(2));
  CHECK_FALSE(books.assign(2));
  books.deliver(oldest);
  for (int step = 1; step <= 3; ++step) {
    CHECK(books.ledger.take_complete().value().steps.at(0).number == step);
    books.ledger.advance();
  }
  const Ticket next = books.assign(2).value();
  CHECK((next.round == 3 && next.version == 3));
  CHECK_FAILS(books.ledger.is_wanted({3, 0, 0, 1}), "was not given out");
  CHECK_FAILS(books.ledger.is_wanted({4, 3, 0, 1}), "was not given out");
  CHECK_FAILS(books.ledger.is_wanted({3, 3, 0, 2}), "has no 2 shares");
}

TEST_CASE("a round of local steps ends where the run reports, saves or ends") {
  Books books({.batches_per_step = 1, .local_steps = 4}, {6, 15});
  std::vector<std::int64_t> ends;
  while (const auto ticket = books.assign(1)) {
    books.deliver(ticket);
    ends.push_back(books.ledger.take_complete().value().steps.back().number);
    books.ledger.advance();
  }
  CHECK(ends == std::vector<std::int64_t>{4, 6, 10, 12, 15, 18, 20});
}

}  // namespace
}  // namespace deepwell::server

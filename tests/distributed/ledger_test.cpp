#include "deepwell/server/ledger.h"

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
    CHECK(books.ledger.fail(1, books.ledger.assign(1, 1, {1, 1}, books.now).value(), books.now) == 1);

  CHECK(books.assign(2));
  books.now += std::chrono::seconds(50);
  CHECK_FALSE(books.ledger.assign(3, 1, {3, 3}, books.now, 30));
  CHECK(books.ledger.assign(3, 1, {3, 3}, books.now, 20));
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

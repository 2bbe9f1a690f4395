#include <sys/socket.h>
#include <unistd.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>

#include "deepwell/server/apprentice.h"
#include "deepwell/server/channel.h"
#include "deepwell/server/http.h"
#include "deepwell/server/hub.h"
#include "fuzz/target.h"
#include "support/potentials.h"

namespace deepwell::fuzz {
namespace {

using namespace server;

/// A run of a tiny model, with a worker that is ready for its assignments.
struct ServedJob {
  ServedJob() {
    Rng rng(1);
    Frame frame = testing::random_frame(rng, 2);
    frame.fields = {{"energy", {1}}, {"force", std::vector(6, 0.5)}};
    data.training.emplace_back().frames.assign(2, frame);
    input.model = model->settings();
    input.training = {.training_data = {.systems = "none", .batch_size = 1}, .numb_steps = 4};
    input.learning_rate.stop_lr = 1e-4;
    course.emplace(tasks, 1);
    apprentice.emplace(std::make_unique<Job>(describe_job(tasks)), no_exchange());
  }

  std::unique_ptr<Model> model = testing::small_model(
      R"({"descriptor": {"neuron": [2], "axis_neuron": 1}, "fitting_net": {"neuron": [2]}})");
  TrainingInput input;
  TrainingData data;
  std::vector<TaskSetup> tasks{{*model, input, data}};
  std::optional<Course> course;
  std::optional<Apprentice> apprentice;
};

ServedJob& served_job() {
  static ServedJob job;
  return job;
}

struct DeafPeer final : Peer {
  void send(Message /*message*/) override {}
  void close(std::string /*reason*/) override {}
};

constexpr std::int64_t kPushedNumbers = 2;

/// Both ends at once: each message goes to whoever would get it.
class Listeners {
 public:
  awaitable<void> listen(Channel& channel) {
    for (;;) {
      const Incoming incoming = co_await channel.receive(kMaxWorkerFields);
      if (incoming.header.kind != Kind::push) {
        hear(incoming);
        continue;
      }
      auto push = decode<Push>(incoming.fields);
      std::shared_ptr<Arrays> payload;
      if (const Layout* layout = hub_.examine(push, incoming)) {
        payload = std::make_shared<Arrays>(allocate(*layout));
        co_await channel.read_payload(*payload);
      } else {
        co_await channel.skip(incoming.header.payload_bytes);
      }
      hub_.on_push(*speaker_, std::move(push), std::move(payload));
      while (std::exchange(has_round_, false)) hub_.publish(next_edition());
    }
  }

 private:
  void hear(const Incoming& incoming) {
    if (incoming.header.kind == Kind::hello) {
      const auto hello = decode<Hello>(incoming.fields);
      if (!hub_.objection_to(hello)) hub_.admit(hello, *(speaker_ = &peers_.emplace_back()), "");
    } else if (incoming.header.kind == Kind::welcome) {
      served_job().apprentice->check_sizes(decode<Welcome>(incoming.fields));
    } else if (incoming.header.kind == Kind::assignment) {
      served_job().apprentice->carry_out(decode<Assignment>(incoming.fields));
    } else if (incoming.header.kind == Kind::receipt) {
      decode<Receipt>(incoming.fields);
    } else {
      hub_.hear(*speaker_, incoming);
    }
  }

  Edition next_edition() {
    Edition edition = publisher_.publish();
    edition.tables.resize(1);
    return edition;
  }

  bool has_round_ = false;
  std::deque<DeafPeer> peers_{1};
  Peer* speaker_ = &peers_[0];
  DistributedSettings settings_{.batches_per_step = 2, .staleness = 1};
  Layout layout_{{DType::float64, kPushedNumbers}};
  Publisher publisher_{allocate(layout_), /*narrows=*/true};
  Hub hub_{{.settings = settings_,
            .welcome = {.run = 1, .push_bytes = {byte_count(layout_)}, .tally_sizes = {1}},
            .untrained = std::make_shared<Arrays>(),
            .push_layouts = {layout_},
            .course = *served_job().course,
            .on_round = [this](const Round&) { has_round_ = true; },
            .on_failure = [](const Hub::Failure&) {}},
           Ledger(served_job().course->fork(), 0, settings_, {}),
           next_edition()};
};

/// The input is what arrives on a connection, which here is a pair of sockets with no address.
void read_connection(std::string_view bytes) {
  if (!bytes.starts_with(Header::kMagic[0])) {
    examine_request(bytes, {});
    examine_request(bytes, {.token = "token"});
    return;
  }
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()) != 0) std::abort();
  send(ends[1], bytes.data(), bytes.size(), MSG_DONTWAIT);
  close(ends[1]);

  static asio::io_context context(1);
  Channel channel(Tcp::socket(context, Tcp::v4(), ends[0]));
  Listeners listeners;
  std::exception_ptr end;
  asio::co_spawn(context, listeners.listen(channel),
                 [&](const std::exception_ptr& error) { end = error; });
  context.restart();
  context.run();
  try {
    std::rethrow_exception(end);
  } catch (const Disconnected&) {  // All of it was read.
    return;
  }
}

Inputs protocol_seeds() {
  const Payload numbers = std::make_shared<Arrays>(allocate({{DType::float64, kPushedNumbers}}));
  const auto join = [](std::int64_t worker) {
    return encode(Hello{.name = "name", .worker = worker}).head + encode(Ready{}).head;
  };
  const auto push = [&](const Ticket& ticket) {
    return encode(Push{ticket, 1, {{0.5}}}, {numbers}).head +
           std::string(kPushedNumbers * sizeof(double), '\1');
  };
  Course course = served_job().course->fork();
  return {
      join(1) + push({0, 0, 0, 1}) + encode(Heartbeat{}).head + join(2) + push({0, 0, 1, 1}) +
          push({0, 0, 1, 1}) + push({1, 0, 0, 1}),
      join(1) + encode(Farewell{Farewell::Cause::failed, "reason"}).head,
      encode(Assignment{{0, 0, 0, 1}, 0, 2, 1, 1, {course.draw(0, 1), course.draw(1, 1)}}).head +
          encode(Receipt{}).head,
      "GET /a/?b HTTP/1.1\r\nHost: [::1]:80\r\nAuthorization: Basic dTp0b2tlbg==\r\n\r\n"};
}

}  // namespace

Target protocol() { return {"protocol", read_connection, protocol_seeds}; }

}  // namespace deepwell::fuzz

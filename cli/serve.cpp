#include "deepwell/cli/serve.h"

#include <future>

#include "deepwell/base/host.h"
#include "deepwell/base/threads.h"
#include "deepwell/cli/data.h"
#include "deepwell/cli/live_page.h"
#include "deepwell/cli/model_source.h"
#include "deepwell/cli/training_run.h"
#include "deepwell/formats/config_file.h"
#include "deepwell/server/server.h"
#include "deepwell/server/worker.h"
#include "deepwell/train/stop.h"

namespace deepwell::cli {
namespace {

using server::Address;
using server::Credentials;
using server::Farewell;

/// The file of the credentials, if that address is to be protected.
std::optional<Path> credentials_file(const TrainArguments& arguments, const Address& address) {
  if (!arguments.credentials.empty()) return arguments.credentials;
  return address.is_loopback() ? std::nullopt : std::optional<Path>("deepwell.credentials");
}

Credentials server_credentials(const TrainArguments& arguments, const Address& address) {
  const std::optional<Path> file = credentials_file(arguments, address);
  if (!file) return {};
  log_info("workers and browsers need the credentials in {}", file->string());
  return Credentials::of_server(*file, address.host);
}

std::string digest_of_input(const Path& input) {
  std::string models;
  for (const TaskConfig& task : split_tasks(read_config(input)))
    models += written(parse_input(task.input, input).model).dump();
  return server::digest(models);
}

/// A run whose steps come from a parameter server in this process.
class ServedRun {
 public:
  /// `ranks` is the number of workers in the server's own job. Without --listen no others can come.
  ServedRun(const TrainArguments& arguments, std::unique_ptr<server::Gate> gate, int ranks,
            Console& console)
      : setup_(arguments, no_exchange()),
        settings_(settle(setup_.input().training, ranks, arguments.listen.empty())),
        trainer_(setup_.tasks(), no_exchange(),
                 static_cast<int>(settings_.batches_per_step.value_or(1))),
        run_(arguments, setup_, trainer_, no_exchange(), console),
        server_(std::move(gate), trainer_,
                {settings_, server::digest(setup_.given_models),
                 [this] { return model_bytes(setup_.heads()); },
                 live_page(arguments.page, setup_.tasks())}) {
    trainer_.use(server_);
  }

  void announce(const Address& address) const {
    log_info("serving {} weights at {}", trainer_.weight_count(), address);
  }

  std::unique_ptr<server::Link> connect() { return server_.connect(); }

  void train() {
    try {
      run_.train();
    } catch (const std::exception& error) {
      server_.dismiss({Farewell::Cause::later, fmt::format("it has failed: {}", error.what())});
      throw;
    }
    const bool is_done = trainer_.steps_done() >= trainer_.total_steps();
    server_.dismiss(is_done ? Farewell{Farewell::Cause::finished, "the run is finished"}
                            : Farewell{Farewell::Cause::later, "it was asked to stop"});
  }

 private:
  static DistributedSettings settle(const RunSettings& run, int ranks, bool is_private) {
    DistributedSettings settings = run.distributed;
    settings.max_workers = std::max<std::int64_t>(settings.max_workers, ranks);
    if (!settings.batches_per_step && is_private) settings.batches_per_step = ranks;
    if (run.numb_epoch && !settings.batches_per_step) {
      throw Error(
          "while workers come and go, numb_epoch needs training.distributed.batches_per_step");
    }
    return settings;
  }

  TrainingSetup setup_;
  DistributedSettings settings_;
  Trainer trainer_;
  TrainingRun run_;
  server::Server server_;
};

bool spans_hosts(Exchange& job) {
  const Array others = Array::scalar(job.text_of_first(host_name()) == host_name() ? 0.0 : 1.0);
  job.sum(others);
  return others.item() > 0;
}

/// Rank 0's. The secrets travel over MPI, and the key stays behind.
server::WorkerSettings tell_ranks(const Address& address, const Credentials& credentials,
                                  const TrainArguments& arguments, Exchange& job) {
  const Address reachable = Address::parse(job.text_of_first(format_as(address)));
  return {.server = reachable,
          .credentials = {job.text_of_first(credentials.token),
                          job.text_of_first(credentials.certificate)},
          .patience = arguments.patience,
          .outlasts_server = false};
}

/// The server and this rank's own worker, side by side. Either one's failure ends the other.
void train_and_work(ServedRun& run, server::WorkerSettings settings) {
  settings.shortcut = [&run] { return run.connect(); };
  std::future<void> worker = std::async(std::launch::async, [&] {
    try {
      server::work(settings, no_exchange());
    } catch (...) {
      request_stop();
      throw;
    }
  });
  run.train();
  worker.get();
}

}  // namespace

void serve(const TrainArguments& given, Exchange& exchange, Console& console) {
  if (exchange.size() > 1)
    throw Error("serve is one process; `train --listen` runs a server inside an MPI job");
  const TrainArguments arguments = with_resumption(given, exchange);
  const Address asked = Address::parse(arguments.listen);
  auto gate = std::make_unique<server::Gate>(asked, server_credentials(arguments, asked));
  const Address address = gate->address();
  ServedRun run(arguments, std::move(gate), 0, console);
  run.announce(address);
  run.train();
}

void train_with_server(const TrainArguments& arguments, Exchange& job, Console& console) {
  const bool is_spread = spans_hosts(job);
  if (job.rank() > 0) {
    server::work(tell_ranks({}, {}, arguments, job), no_exchange());
    return job.wait_for_all();
  }

  // Without --listen, the job keeps the server to itself: no file holds its token.
  const bool is_private = arguments.listen.empty();
  Address address =
      is_private ? Address{is_spread ? "0.0.0.0" : "127.0.0.1"} : Address::parse(arguments.listen);
  if (is_spread && address.is_loopback())
    throw Error("the ranks on other hosts cannot reach {}", address);
  const Credentials credentials = !is_private || !arguments.credentials.empty()
                                      ? server_credentials(arguments, address)
                                  : is_spread ? Credentials::create(address.host)
                                              : Credentials::with_token_alone();
  auto gate = std::make_unique<server::Gate>(address, credentials);
  address = gate->address();
  ServedRun run(arguments, std::move(gate), job.size(), console);
  run.announce(address);
  log_info("its workers are {} rank(s) of {} thread(s), on {}", job.size(), thread_count(),
           default_backend().name());
  if (address.host == "0.0.0.0" || address.host == "::")
    address.host = is_spread ? host_name() : "localhost";
  train_and_work(run, tell_ranks(address, credentials, arguments, job));
  job.wait_for_all();  // A rank that is slow to start still has to hear that the run is over.
}

void join_server(const TrainArguments& arguments, Exchange& group) {
  server::WorkerSettings settings{.server = Address::parse(arguments.join),
                                  .patience = arguments.patience};
  if (group.rank() == 0) {
    if (const auto file = credentials_file(arguments, settings.server)) {
      settings.credentials = within("this server needs its credentials, which --credentials names",
                                    [&] { return Credentials::of_worker(*file); });
    }
    if (!arguments.input.empty()) settings.model = digest_of_input(arguments.input);
  }
  server::work(settings, group);
}

}  // namespace deepwell::cli

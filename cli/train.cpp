#include "deepwell/base/threads.h"
#include "deepwell/cli/serve.h"
#include "deepwell/cli/training_run.h"
#include "deepwell/formats/config_file.h"
#include "deepwell/formats/deepmd/torch_file.h"
#include "deepwell/formats/dw_file.h"

namespace deepwell::cli {
namespace {

/// A text in rank 0's input, ahead of reading it in full. That will report it if it is no text.
std::string peek_at(const std::string& input, const std::string& pointer,
                    const std::string& fallback, Exchange& exchange) {
  const Json config = exchange.rank() == 0 ? read_config(input) : Json();
  const Json::json_pointer key(pointer);
  return exchange.text_of_first(config.contains(key) && config.at(key).is_string()
                                    ? config.at(key).get<std::string>()
                                    : fallback);
}

/// Whatever reads a damaged checkpoint looks for the one before it in the same folder. Only the
/// input tells of another.
void check_against_save_dir(const TrainArguments& arguments, Exchange& exchange) {
  const Path folder = peek_at(arguments.input, "/training/save_dir", "", exchange);
  if (folder.empty()) return;
  const Path file = find_model(arguments.restart);
  // DeePMD-kit's checkpoints have these names too, and their own message.
  if (deepmd::looks_like_torch(read_file(file, 4))) return;
  naming_previous(file, [&] { within(file.string(), [&] { parse_dw(read_file(file)); }); }, folder);
}

}  // namespace

TrainArguments with_resumption(TrainArguments arguments, Exchange& exchange) {
  if (arguments.resume && arguments.restart.empty()) {
    const std::string newest =
        peek_at(arguments.input, "/training/save_ckpt", RunSettings().save_ckpt, exchange) +
        arguments.checkpoint_suffix;
    arguments.restart = exchange.text_of_first(std::filesystem::exists(newest) ? newest : "");
    if (arguments.restart.empty()) return arguments;
    for (std::string* start :
         {&arguments.init_model, &arguments.finetune, &arguments.head, &arguments.adapter})
      start->clear();
  }
  if (!arguments.restart.empty()) check_against_save_dir(arguments, exchange);
  return arguments;
}

void train(const TrainArguments& given, Exchange& exchange, Console& console) {
  if (!given.join.empty()) return join_server(given, exchange);
  if (given.input.empty()) throw Error("train needs an input file, or --join");
  const TrainArguments arguments = with_resumption(given, exchange);
  const DistributedSettings peeked{
      .strategy = peek_at(arguments.input, "/training/distributed/strategy", "", exchange)};
  if (peeked.uses_server()) return train_with_server(arguments, exchange, console);
  if (!(arguments.listen + arguments.credentials + arguments.page).empty()) {
    throw Error(
        "--listen, --credentials and --page need the strategy parameter_server in "
        "training.distributed");
  }

  TrainingSetup setup(arguments, exchange);
  Trainer trainer(setup.tasks(), exchange);
  TrainingRun run(arguments, setup, trainer, exchange, console);
  log_info("training {} weights on {} rank(s) of {} thread(s), on {}", trainer.weight_count(),
           exchange.size(), thread_count(), default_backend().name());
  run.train();
}

}  // namespace deepwell::cli

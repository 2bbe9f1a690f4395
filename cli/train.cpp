#include <algorithm>
#include <chrono>
#include <cmath>
#include <nlohmann/json.hpp>

#include "deepwell/base/threads.h"
#include "deepwell/cli/console.h"
#include "deepwell/cli/training_setup.h"
#include "deepwell/formats/checkpoints.h"
#include "deepwell/formats/learning_curve.h"
#include "deepwell/train/stop.h"
#include "deepwell/train/trainer.h"

namespace deepwell::cli {
namespace {

namespace fs = std::filesystem;

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(Clock::now() - start_).count(); }

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
};

/// A new run does not destroy an earlier one: its files move into a folder of their own.
void set_aside(std::vector<Path> files) {
  std::erase_if(files, [](const Path& file) { return !fs::is_regular_file(file); });
  if (files.empty()) return;
  std::string name;
  const auto is_taken = [&](const Path& file) { return fs::exists(file.parent_path() / name); };
  for (int number = 1; name.empty() || std::ranges::any_of(files, is_taken); ++number) {
    name = fmt::format("previous-run-{}", number);
  }
  for (const Path& file : files) {
    fs::create_directory(file.parent_path() / name);
    fs::rename(file, file.parent_path() / name / file.filename());
  }
  log_info("moved the files of an earlier run to {}/", name);
}

void describe(const Task& task) {
  constexpr std::size_t kMostListed = 50;
  const std::vector<System>& systems = task.setup().data.training;
  log_info("{:>8} {:>7} {:>6} {:>9}  system{}{}", "frames", "atoms", "batch", "share",
           task.setup().name.empty() ? "" : " of ", task.setup().name);
  for (std::size_t index = 0; index < std::min(systems.size(), kMostListed); ++index) {
    const std::vector<Frame>& frames = systems[index].frames;
    log_info("{:8} {:7} {:6} {:9.3e}  {}", frames.size(),
             std::ranges::max_element(frames, {}, &Frame::size)->size(),
             task.sampler().batch_size(index), task.sampler().probability(index),
             systems[index].name);
  }
  if (systems.size() > kMostListed) log_info("and {} more systems", systems.size() - kMostListed);
}

std::string summary(const Task& task, const Errors& errors) {
  const std::vector<std::string> columns = task.loss().columns();
  if (columns.empty()) return fmt::format("loss = {:.2e}", errors.total * errors.total);
  std::string text;
  for (std::size_t column = 0; column < columns.size(); ++column) {
    text += fmt::format("{}{} = {:.2e}", column == 0 ? "" : ", ", columns[column],
                        errors.columns[column]);
  }
  return text;
}

/// What stands before "trn" and "val" in the log.
std::string label(const Task& task) {
  return task.setup().name.empty() ? "" : task.setup().name + "_";
}

/// How many checkpoints stay: `count`, unless ckpt_keep_ratio is given.
std::int64_t kept(std::int64_t count, const RunSettings& settings, std::int64_t total_steps) {
  if (!settings.ckpt_keep_ratio) return count;
  const double saves =
      std::ceil(static_cast<double>(total_steps) / static_cast<double>(settings.save_freq));
  return static_cast<std::int64_t>(std::ceil(*settings.ckpt_keep_ratio * std::max(1.0, saves)));
}

/// The loop over the steps, with its reports and checkpoints. Every rank runs it; rank 0 writes.
class Run {
 public:
  Run(TrainingSetup& setup, const std::string& suffix, Trainer& trainer, bool writes,
      Console& console)
      : settings_(setup.input().training),
        heads_(setup.heads()),
        trainer_(trainer),
        writes_(writes),
        console_(console),
        last_step_(trainer.total_steps()),
        checkpoints_(settings_.save_ckpt, kept(settings_.max_ckpt_keep, settings_, last_step_),
                     settings_.save_dir.value_or(""), suffix),
        averaged_models_(checkpoints_.of_average(kept(
            settings_.ema_ckpt_keep.value_or(settings_.max_ckpt_keep), settings_, last_step_))),
        first_step_(trainer.steps_done()),
        last_reported_(first_step_) {}

  void open_files(const TrainArguments& arguments, const Json& resolved) {
    checkpoints_.prepare();
    if (arguments.restart.empty()) {
      std::vector<Path> earlier = checkpoints_.files();
      for (const Path& file : averaged_models_.files()) earlier.push_back(file);
      if (!earlier.empty()) earlier.emplace_back(arguments.output);
      earlier.emplace_back(settings_.disp_file);
      set_aside(earlier);
    }
    write_file(arguments.output, resolved.dump(4) + "\n");
    if (!settings_.disp_training) return;
    std::vector<LearningCurve::Section> sections;
    for (const Task& task : trainer_.tasks()) {
      sections.push_back(
          {task.loss().columns(), !task.setup().data.validation.empty(), task.setup().name});
    }
    curve_.emplace(settings_.disp_file, sections, first_step_);
  }

  void train() {
    whole_run_ = since_report_ = Stopwatch();
    for (std::int64_t step = first_step_ + 1; step <= last_step_; ++step) {
      trainer_.step();
      const bool is_last = step == last_step_;
      if (settings_.disp_training && (step == 1 || step % settings_.disp_freq == 0 || is_last))
        report(step);
      if (stop_requested()) break;
      if (step % settings_.save_freq == 0 && !is_last) console_.routine(save());
      if (console_.wants_progress()) show_progress(step);
    }
    console_.end_progress();
    for (std::size_t index = 0; console_.has_bar() && index < reports_.size(); ++index) {
      const Task& task = trainer_.tasks()[index];
      if (const auto& errors = reports_[index].validation)
        log_info("{}validation: {}", label(task), summary(task, *errors));
    }
    log_info("{}", save());
    if (settings_.time_training && trainer_.steps_done() > first_step_) {
      log_info("average training time: {:.4f} s/batch", seconds_per_step());
    }
  }

 private:
  double seconds_per_step() const {
    return whole_run_.seconds() / static_cast<double>(trainer_.steps_done() - first_step_);
  }

  std::string time_left() const {
    return clock_time(seconds_per_step() * static_cast<double>(last_step_ - trainer_.steps_done()));
  }

  void report(std::int64_t step) {
    reports_ = trainer_.report();
    if (curve_) curve_->add(step, reports_, trainer_.learning_rate());
    for (std::size_t index = 0; index < reports_.size(); ++index) {
      const Task& task = trainer_.tasks()[index];
      const auto& [training, validation] = reports_[index];
      console_.routine(fmt::format("batch {:7}: {}trn: {}, lr = {:.2e}", step, label(task),
                                   summary(task, training), trainer_.learning_rate()));
      if (!validation) continue;
      console_.routine(
          fmt::format("batch {:7}: {}val: {}", step, label(task), summary(task, *validation)));
    }
    if (settings_.time_training) {
      const double seconds = since_report_.seconds();
      console_.routine(fmt::format(
          "batch {:7}: total wall time = {:.2f} s, {:.2f} ms/batch, eta = {}", step, seconds,
          1000 * seconds / static_cast<double>(step - last_reported_), time_left()));
    }
    since_report_ = Stopwatch();
    last_reported_ = step;
  }

  void show_progress(std::int64_t step) {
    std::string text = fmt::format("{}/{}  {:.1f} ms/step  {} left ", step, last_step_,
                                   1000 * seconds_per_step(), time_left());
    const Task& first = trainer_.tasks()[0];
    const std::vector<std::string> columns = first.loss().columns();
    const Errors errors =
        (reports_.empty() ? std::nullopt : reports_[0].validation).value_or(first.errors());
    for (std::size_t column = 0; column < columns.size(); ++column) {
      const std::string& name = columns[column];
      if (name == "rmse" && columns.size() > 1) continue;
      text += fmt::format(" {} {:.2e}", name.substr(name.find('_') + 1), errors.columns[column]);
    }
    console_.show_progress(static_cast<double>(step) / static_cast<double>(last_step_), text);
  }

  /// Returns the line for the log.
  std::string save() {
    const State state = trainer_.state();
    if (!writes_) return fmt::format("reached step {}", trainer_.steps_done());
    if (WeightAverage* average = trainer_.weight_average()) {
      average->apply_during([&] { averaged_models_.save(trainer_.steps_done(), heads_, {}); });
    }
    return "saved checkpoint " + checkpoints_.save(trainer_.steps_done(), heads_, state).string();
  }

  const RunSettings& settings_;
  std::vector<Head> heads_;
  Trainer& trainer_;
  bool writes_;
  Console& console_;
  std::int64_t last_step_;
  Checkpoints checkpoints_, averaged_models_;
  std::optional<LearningCurve> curve_;
  std::vector<Report> reports_;
  std::int64_t first_step_, last_reported_;
  Stopwatch whole_run_, since_report_;
};

}  // namespace

void train(const TrainArguments& arguments, Exchange& exchange, Console& console) {
  if (fs::exists(arguments.output) && fs::exists(arguments.input) &&
      fs::equivalent(arguments.output, arguments.input)) {
    throw Error("{} would be replaced by the resolved input; name another file with -o",
                arguments.input);
  }
  TrainingSetup setup(arguments);
  Trainer trainer(setup.tasks(), exchange);
  if (!arguments.restart.empty()) {
    within(setup.source.string(), [&] { trainer.restore(setup.saved_training); });
    log_info("continuing {} from step {}", setup.source.string(), trainer.steps_done());
    if (trainer.steps_done() >= trainer.total_steps()) log_info("numb_steps is reached already");
  }
  setup.saved_training.clear();
  for (const Task& task : trainer.tasks()) describe(task);
  log_info("training {} weights on {} rank(s) of {} thread(s), with {}", trainer.weight_count(),
           exchange.size(), thread_count(), cpu_instruction_set());

  exchange.sum(Array::scalar(0.0));  // No file moves until every rank has read what it needs.
  Run run(setup, arguments.checkpoint_suffix, trainer, /*writes=*/exchange.rank() == 0, console);
  if (exchange.rank() == 0) run.open_files(arguments, setup.resolved_input());
  run.train();
}

}  // namespace deepwell::cli

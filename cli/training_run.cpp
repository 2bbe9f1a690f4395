#include "deepwell/cli/training_run.h"

#include <algorithm>
#include <cmath>

namespace deepwell::cli {
namespace {

namespace fs = std::filesystem;

void append(std::vector<Path>& files, const std::vector<Path>& more) {
  files.insert(files.end(), more.begin(), more.end());
}

/// A new run does not destroy an earlier one: its files move into a folder of their own.
void set_aside(std::vector<Path> files) {
  std::erase_if(files,
                [](const Path& file) { return !fs::is_regular_file(file) || is_device(file); });
  if (files.empty()) return;
  std::string name;
  const auto is_taken = [&](const Path& file) { return fs::exists(file.parent_path() / name); };
  for (int number = 1; name.empty() || std::ranges::any_of(files, is_taken); ++number) {
    name = fmt::format("previous-run-{}", number);
  }
  for (const Path& file : files) {
    if (!fs::exists(fs::symlink_status(file))) continue;  // It was listed under two spellings.
    fs::create_directory(file.parent_path() / name);
    fs::rename(file, file.parent_path() / name / file.filename());
  }
  log_info("moved the files of an earlier run to {}/", name);
}

void describe(const Task& task, const Sampler& sampler) {
  constexpr std::size_t kMostListed = 50;
  const std::vector<System>& systems = task.setup().data.training;
  log_info("{:>8} {:>7} {:>6} {:>9}  system{}{}", "frames", "atoms", "batch", "share",
           task.setup().name.empty() ? "" : " of ", task.setup().name);
  for (std::size_t index = 0; index < std::min(systems.size(), kMostListed); ++index) {
    const std::vector<Frame>& frames = systems[index].frames;
    log_info("{:8} {:7} {:6} {:9.3e}  {}", frames.size(),
             std::ranges::max_element(frames, {}, &Frame::size)->size(), sampler.batch_size(index),
             sampler.probability(index), systems[index].name);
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

}  // namespace

TrainingRun::TrainingRun(const TrainArguments& arguments, TrainingSetup& setup, Trainer& trainer,
                         Exchange& exchange, Console& console)
    : settings_(setup.input().training),
      heads_(setup.heads()),
      trainer_(trainer),
      writes_(exchange.rank() == 0),
      console_(console),
      last_step_(trainer.total_steps()),
      checkpoints_(settings_.save_ckpt, kept(settings_.max_ckpt_keep, settings_, last_step_),
                   settings_.save_dir.value_or(""), arguments.checkpoint_suffix),
      averaged_models_(checkpoints_.of_average(
          kept(settings_.ema_ckpt_keep.value_or(settings_.max_ckpt_keep), settings_, last_step_))) {
  if (!arguments.restart.empty()) {
    within(setup.source.string(), [&] { trainer.restore(setup.saved_training); });
    log_info("continuing {} from step {}", setup.source.string(), trainer.steps_done());
    if (trainer.steps_done() >= last_step_) log_info("numb_steps is reached already");
  }
  setup.saved_training.clear();
  first_step_ = last_reported_ = trainer.steps_done();
  for (std::size_t task = 0; task < trainer.tasks().size(); ++task)
    describe(trainer.tasks()[task], trainer.course().sampler(task));
  if (setup.input().validating.full_validation) validation_log_.emplace(trainer, exchange);

  exchange.wait_for_all();  // No file moves until every rank has read what it needs.
  if (!writes_) return;
  claim_files(arguments, setup.source);
  open_files(arguments, setup.resolved_input());
}

void TrainingRun::claim_files(const TrainArguments& arguments, const Path& source) {
  std::vector<Path> earlier{arguments.output, settings_.disp_file};
  std::vector<Path> names = checkpoints_.names();
  append(names, earlier);
  if (trainer_.weight_average() != nullptr) append(names, averaged_models_.names());
  if (validation_log_) append(names, validation_log_->names());
  lock_.emplace(names);
  std::ranges::for_each(names, remove_leftovers);

  // A restart from elsewhere is as new to these files as a run from nothing.
  if (!arguments.restart.empty() && checkpoints_.include(source)) return;
  append(earlier, checkpoints_.files());
  append(earlier, averaged_models_.files());
  if (validation_log_) append(earlier, validation_log_->files());
  set_aside(earlier);
}

void TrainingRun::open_files(const TrainArguments& arguments, const Json& resolved) {
  if (validation_log_) validation_log_->open(*lock_);
  write_file(arguments.output, resolved.dump(4) + "\n");
  if (!settings_.disp_training) return;
  std::vector<LearningCurve::Section> sections;
  for (const Task& task : trainer_.tasks()) {
    sections.push_back(
        {task.loss().columns(), !task.setup().data.validation.empty(), task.setup().name});
  }
  curve_.emplace(settings_.disp_file, sections, first_step_);
}

bool TrainingRun::reports_after(std::int64_t before, std::int64_t step) const {
  return settings_.disp_training &&
         (before == 0 || step % settings_.disp_freq == 0 || step == last_step_);
}

/// How many can be taken before the run has to report, validate or save.
std::int64_t TrainingRun::quiet_steps_after(std::int64_t done) const {
  const WholeValidationSettings& whole = trainer_.tasks()[0].setup().input.validating;
  std::int64_t step = done + 1;
  while (step < std::min(last_step_, done + Sprint::kMostSteps) && !reports_after(done, step) &&
         step % settings_.save_freq != 0 && !whole.is_due(done, step, last_step_)) {
    ++step;
  }
  return step - done;
}

void TrainingRun::train() {
  whole_run_ = since_report_ = Stopwatch();
  while (trainer_.steps_done() < last_step_) {
    const std::int64_t before = trainer_.steps_done();
    trainer_.step(quiet_steps_after(before));
    const std::int64_t step = trainer_.steps_done();
    if (step == before) break;
    if (reports_after(before, step)) report(step);
    if (validation_log_) validation_log_->follow(before, heads_);
    if (trainer_.is_stopping()) break;
    if (step % settings_.save_freq == 0 && step != last_step_) console_.routine(save());
    if (console_.wants_progress()) show_progress(step);
  }
  console_.end_progress();
  for (std::size_t index = 0; console_.has_bar() && index < reports_.size(); ++index) {
    const Task& task = trainer_.tasks()[index];
    if (const auto& errors = reports_[index].validation)
      log_info("{}validation: {}", label(task), summary(task, *errors));
  }
  log_info("{}", save());
  if (trainer_.steps_done() < last_step_) {
    log_info("stopped, as asked, after step {} of {}; --resume continues", trainer_.steps_done(),
             last_step_);
  }
  if (settings_.time_training && trainer_.steps_done() > first_step_) {
    log_info("average training time: {:.4f} s/batch", seconds_per_step());
  }
}

double TrainingRun::seconds_per_step() const {
  return whole_run_.seconds() / static_cast<double>(trainer_.steps_done() - first_step_);
}

std::string TrainingRun::time_left() const {
  return clock_time(seconds_per_step() * static_cast<double>(last_step_ - trainer_.steps_done()));
}

void TrainingRun::report(std::int64_t step) {
  reports_ = trainer_.report();
  if (lock_) lock_->confirm();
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

void TrainingRun::show_progress(std::int64_t step) {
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
std::string TrainingRun::save() {
  const State state = trainer_.state();
  if (!writes_) return fmt::format("reached step {}", trainer_.steps_done());
  lock_->confirm();
  if (curve_) curve_->sync();
  if (WeightAverage* average = trainer_.weight_average()) {
    average->apply_during([&] { averaged_models_.save(trainer_.steps_done(), heads_, {}); });
  }
  return "saved checkpoint " + checkpoints_.save(trainer_.steps_done(), heads_, state).string();
}

}  // namespace deepwell::cli

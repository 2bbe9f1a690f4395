#include "deepwell/cli/validation_log.h"

#include <algorithm>
#include <cmath>

#include "deepwell/base/log.h"
#include "deepwell/base/text.h"

namespace deepwell::cli {
namespace {

constexpr std::string_view kBestPrefix = "best.ckpt";
constexpr std::string_view kValidationHeader =
    "#  step    E_MAE(meV/atom)   E_RMSE(meV/atom)       F_MAE(meV/Å)      F_RMSE(meV/Å)"
    "    V_MAE(meV/atom)   V_RMSE(meV/atom)\n";

}  // namespace

ValidationLog::ValidationLog(const Trainer& trainer, Exchange& exchange)
    : trainer_(trainer),
      task_(trainer.tasks()[0].setup()),
      settings_(task_.input.validating),
      exchange_(exchange),
      metric_(settings_.metric()),
      folder_(
          settings_.save_best_dir.value_or(Path(task_.input.training.save_ckpt).parent_path())) {
  if (trainer.tasks().size() > 1 || task_.model.output().kind != "ener") {
    throw Error("validating.full_validation is implemented for a single energy model without spin");
  }
  const std::string label = metric_labels()[metric_ / 2].name;
  const auto has_label = [&](const System& system) {
    return std::ranges::any_of(system.frames,
                               [&](const Frame& frame) { return frame.find(label) != nullptr; });
  };
  if (std::ranges::none_of(task_.data.validation, has_label)) {
    throw Error("validating.validation_metric needs validation_data with the label '{}'", label);
  }
}

Path ValidationLog::best_file(std::int64_t step) const {
  return folder_ / fmt::format("{}-{}.dw", kBestPrefix, step);
}

std::vector<Path> ValidationLog::names() const {
  return {settings_.full_val_file, folder_ / fmt::format("{}.dw", kBestPrefix)};
}

std::vector<Path> ValidationLog::files() const {
  std::vector<Path> found{settings_.full_val_file};
  std::error_code is_absent;
  for (const Path& file :
       std::filesystem::directory_iterator(folder_.empty() ? "." : folder_, is_absent)) {
    if (file.filename().string().starts_with(fmt::format("{}-", kBestPrefix)))
      found.push_back(file);
  }
  return found;
}

void ValidationLog::open(const FileLock& lock) {
  lock_ = &lock;
  const Path file = settings_.full_val_file;
  text_ = kValidationHeader;
  const std::string earlier = std::filesystem::is_regular_file(file) ? read_text(file) : "";
  for (const std::string_view line : split(earlier, "\n", EmptyParts::drop)) {
    const std::vector<std::string_view> words = split(line, " ", EmptyParts::drop);
    const auto step = to_number<std::int64_t>(words[0]);
    if (!step || *step > trainer_.steps_done() || words.size() != 1 + kMetricNames.size()) continue;
    text_ += fmt::format("{:7}{}\n", *step, line.substr(words[0].size()));
    rank(to_number<double>(words[1 + metric_]).value_or(std::nan("")), *step);
  }
  write_file(file, text_);
}

void ValidationLog::rank(double error, std::int64_t step) {
  if (!settings_.save_best || std::isnan(error)) return;
  best_.emplace(error, step);
  if (std::ssize(best_) <= settings_.max_best_ckpt) return;
  std::filesystem::remove(best_file(best_.extract(std::prev(best_.end())).value().second));
}

void ValidationLog::follow(std::int64_t before, std::span<const Head> heads) {
  const std::int64_t step = trainer_.steps_done();
  if (!settings_.is_due(before, step, trainer_.total_steps())) return;
  if (!evaluator_) evaluator_.emplace(task_.model, task_.input.training.tables);
  const Metrics metrics = measure_whole(*evaluator_, task_.data.validation, exchange_);
  if (exchange_.rank() > 0) return;

  lock_->confirm();
  log_info("batch {:7}: on all validation data, {} = {:.4e}", step, kMetricNames[metric_],
           metrics[metric_]);
  const double error = 1000 * metrics[metric_];
  // The new model is there before the one that it displaces goes.
  const bool is_best = std::ssize(best_) < settings_.max_best_ckpt || error < best_.rbegin()->first;
  if (settings_.save_best && is_best && !std::isnan(error)) save_heads(best_file(step), heads);
  text_ += fmt::format("{:7}", step);
  for (const double metric : metrics) text_ += fmt::format(" {:>18.8e}", 1000 * metric);
  write_file(settings_.full_val_file, text_ += '\n');
  rank(error, step);
}

}  // namespace deepwell::cli

#include "deepwell/train/blame.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace deepwell {
namespace {

std::vector<const Frame*> frames_of(const StepPlan& step) {
  std::vector<const Frame*> frames;
  for (const auto& batch : step.batches) frames.insert(frames.end(), batch.begin(), batch.end());
  return frames;
}

}  // namespace

std::string describe_batch(FrameList frames) {
  if (frames.size() == 1) return frames[0]->origin;
  return fmt::format("{} or one of the {} frames with it", frames[0]->origin, frames.size() - 1);
}

std::string frame_at_fault(Objective& objective, FrameList frames, double rate_ratio) {
  if (frames.size() == 1) return frames[0]->origin;
  std::vector<const Frame*> faulty;
  for (const Frame* const& frame : frames) {
    if (!std::isfinite(objective.evaluate({&frame, 1}, rate_ratio, 1)[0])) faulty.push_back(frame);
  }
  if (faulty.empty()) return describe_batch(frames);
  if (faulty.size() == 1) return faulty[0]->origin;
  return fmt::format("{} and {} more of the {} frames", faulty[0]->origin, faulty.size() - 1,
                     frames.size());
}

std::string frame_at_fault(Learner& learner, const StepPlan& step) {
  return frame_at_fault(learner.objective(step.task), frames_of(step), step.rate_ratio);
}

std::string list_frames(const StepPlan& step) {
  constexpr std::size_t kMostListed = 16;
  const std::vector<const Frame*> frames = frames_of(step);
  std::string text;
  for (std::size_t index = 0; index < std::min(frames.size(), kMostListed); ++index)
    text += (index == 0 ? "" : "; ") + frames[index]->origin;
  if (frames.size() > kMostListed) text += fmt::format(" and {} more", frames.size() - kMostListed);
  return text;
}

void Suspects::add(StepPlan step, double loss) {
  if (!worst_ || loss > worst_loss_) {
    worst_ = step;
    worst_loss_ = loss;
  }
  last_ = std::move(step);
}

void Suspects::check(const Learner& learner) {
  if (!last_ || !worst_) return;
  State arrays = learner.state();
  for (const auto& [path, weight] : learner.parameters()) arrays[path] = stored_array(weight);
  const auto is_finite = [](double number) { return std::isfinite(number); };
  for (const auto& [path, array] : arrays) {
    if (std::ranges::all_of(array.to_vector(), is_finite)) continue;
    throw Error(
        "after step {}, {} is not finite. The largest loss before that was {:.3g}, in step {}, on "
        "{}{}",
        last_->number, path, worst_loss_, worst_->number, list_frames(*worst_),
        last_->number == worst_->number ? "" : ". The last step was on " + list_frames(*last_));
  }
  *this = {};
}

}  // namespace deepwell

#include "deepwell/server/delay_compensation.h"

namespace deepwell::server {

void DelayCompensation::write(Round& round, const Arrays& target) {
  if (staleness_ == 0) return round.sum.write(target);
  const StepPlan& step = round.steps[0];
  std::map<std::int64_t, double> part_by_age;
  for (const auto& [first, push] : round.pushes) {
    part_by_age[push.ticket.round - push.ticket.version] +=
        static_cast<double>(push.ticket.count) / static_cast<double>(step.batches.size());
  }
  Fresh now{step.task, part_by_age[0]};
  part_by_age.erase(0);
  if (now.part > 0) {
    const std::shared_ptr<Arrays> sum = pool_.take(layout_of(target));
    round.sum.write(*sum);
    now.sum = sum;
  }

  if (part_by_age.empty()) {
    copy(*now.sum, target);
  } else {
    round.stale_sum.write(target);
    double factor = 1;
    for (const auto& [age, part] : part_by_age) {
      if (!now.sum || age > std::ssize(earlier_)) break;
      const Fresh& then = earlier_[age - 1];
      if (!then.sum || then.task != now.task) continue;
      add(target, -part / then.part, *then.sum, target);
      factor += part / now.part;
    }
    if (now.sum) add(target, factor, *now.sum, target);
  }
  earlier_.push_front(std::move(now));
  if (std::ssize(earlier_) > staleness_) earlier_.pop_back();
}

}  // namespace deepwell::server

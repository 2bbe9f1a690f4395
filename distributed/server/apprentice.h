#pragma once

#include <map>

#include "deepwell/server/job.h"
#include "deepwell/server/protocol.h"

namespace deepwell::server {

/// The part of a worker that computes: it turns assignments into pushes. Every rank of a group has
/// one, and all make the same calls.
class Apprentice {
 public:
  /// Takes the untrained arrays of rank 0's job.
  Apprentice(std::unique_ptr<Job> job, Exchange& group);

  /// The weights that assignments bring up to date. Only rank 0 has to.
  const Arrays& weights() const { return learner_.changing(); }
  /// Throws Violation unless the server's pushes have the sizes that they have here.
  void check_sizes(const Welcome& welcome) const;

  /// The push, which is good until the next call. Empty if a rank has been asked to stop.
  std::optional<Message> carry_out(const Assignment& assignment);
  /// Forgets what rounding has held back, after a push that was not finite.
  void forget_remainders() { remainders_.clear(); }

 private:
  bool takes_local_steps() const { return job_->settings().local_steps > 1; }
  Payload narrowed(const Arrays& exact);

  std::unique_ptr<Job> job_;
  Exchange& group_;
  Learner learner_;
  Arrays start_, change_;  // For local steps: the weights before them, and the way from there.
  std::map<const std::byte*, Array> remainders_;  // By the array that they are of.
  ArrayPool pool_;
};

}  // namespace deepwell::server

#pragma once

#include <condition_variable>
#include <mutex>

#include "deepwell/server/delay_compensation.h"
#include "deepwell/server/local_link.h"
#include "deepwell/train/trainer.h"

namespace deepwell::server {

/// The strategy in which workers compute the gradients, and this process alone moves the weights.
/// It draws the batches and sends them along, so a worker needs no files and has no state to lose.
class Server final : public Strategy {
 public:
  struct Offer {
    /// In place of the input's.
    DistributedSettings settings;
    /// The digest of the models as the input spells them, which a worker may bring as well as that
    /// of the resolved ones.
    std::string given_models;
    /// The bytes of a file with the present models. It is called between steps.
    std::function<std::string()> model_file;
    Files files;
  };

  /// Serves at once, from the trainer's present step. The trainer must be that of one process, and
  /// outlive the server.
  Server(std::unique_ptr<Gate> gate, Trainer& trainer, Offer offer);
  Server(const Server&) = delete;
  Server& operator=(const Server&) = delete;
  ~Server() override;

  /// Waits for the next round, however long it takes workers to come. Throws if a share of it fails
  /// again and again.
  Advance advance(Course& course, Learner& learner, std::int64_t steps_done) override;

  /// For a worker in this process, which has to end before the server does.
  std::unique_ptr<Link> connect() { return connect_locally(*gate_, hub_.value()); }

  /// Tells the workers, present and to come, that the run has ended or is to go on later.
  void dismiss(Farewell farewell);

 private:
  Edition next_edition(Learner& learner);
  std::optional<Round> await_round(Learner& learner);
  void deliver_models(const std::vector<Gate::Page::Deliver>& orders) const;
  void apply(Round& round, Learner& learner);
  /// Changes the mail, from the gate's thread.
  void leave(FunctionRef<void()> change);

  Offer offer_;
  Publisher publisher_;
  DelayCompensation compensation_{offer_.settings.staleness};
  Arrays mean_change_;  // Of local steps.

  std::mutex mutex_;
  std::condition_variable has_mail_;
  std::optional<Round> round_;
  std::optional<Hub::Failure> failure_;
  std::vector<Gate::Page::Deliver> orders_;

  std::optional<Hub> hub_;
  std::unique_ptr<Gate> gate_;  // Last, since its thread uses all the rest.
};

}  // namespace deepwell::server

#pragma once

#include <optional>
#include <set>

#include "deepwell/base/options.h"
#include "deepwell/train/muon.h"
#include "deepwell/train/sharding.h"
#include "deepwell/train/soap.h"

namespace deepwell {

struct OptimizerSettings {
  std::string type = "Adam";
  double adam_beta1 = 0.9;
  std::optional<double> adam_beta2;
  std::optional<double> weight_decay;
  MuonSettings muon;
  SoapSettings soap;

  void declare(Options& options);
  /// Takes those keys that older inputs give in `training`.
  void read_older_keys(Options& training);
};

/// Moves parameters along their gradients. Its rules are tensor code, compiled into one Program.
class Optimizer {
 public:
  /// A positive `max_norm` clips the gradients, taken as one vector, to that length. The parameters
  /// at the `unused` paths stay as they are, whatever the weight decay. It reads and moves only the
  /// portions of `shard`.
  Optimizer(const OptimizerSettings& settings, const std::vector<NamedVariable>& parameters,
            double max_norm = 0, const std::set<std::string>& unused = {}, Shard shard = {});

  /// Where step() reads the gradients, one for each parameter: let a Program write into these.
  const std::vector<Array>& gradients() const { return gradients_; }
  /// The same memory, as one flat array for each dtype.
  const std::vector<Array>& flat_gradients() const { return flat_gradients_; }
  /// Those of all shards.
  const std::vector<Portion>& portions() const { return portions_; }

  /// Leaves the gradients as they are. Throws, having changed nothing, if their norm is needed for
  /// clipping and is not finite.
  void step(double learning_rate);
  /// For gradients that are part of a longer vector. It checks nothing, and so waits for no device.
  void step(double learning_rate, const Array& squared_norm);
  /// Updates squared_norm(): that of this shard's gradients, or 0 if they are not clipped.
  void measure();
  const Array& squared_norm() const { return own_squares_; }

  /// The moments and the count of steps. These are the optimizer's own arrays.
  const State& state() const { return state_; }
  /// The stretch of each moment that this shard keeps current.
  const std::map<std::string, Stretch>& owned_state() const { return owned_state_; }

 private:
  void allocate_gradients(const std::vector<NamedVariable>& parameters);
  std::vector<Trained> take_shard(const OptimizerSettings& settings,
                                  const std::vector<NamedVariable>& parameters, Shard shard);

  double beta1_, beta2_;
  SoapSettings soap_;
  std::vector<Array> gradients_, flat_gradients_;
  Array steps_ = Array::scalar(std::int64_t{0});
  Array rate_ = Array::scalar(0.0);
  Array own_squares_ = Array::scalar(0.0);
  Array all_squares_ = Array::scalar(0.0);
  Array mean_correction_ = Array::scalar(0.0);
  Array square_correction_ = Array::scalar(0.0);
  std::vector<Portion> portions_;
  State state_;
  std::map<std::string, Stretch> owned_state_;
  std::optional<Program> norm_, update_, renewal_;
};

}  // namespace deepwell

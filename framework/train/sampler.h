#pragma once

#include <span>

#include "deepwell/atoms/frame.h"
#include "deepwell/base/options.h"
#include "deepwell/base/random.h"
#include "deepwell/graph/array.h"

namespace deepwell {

/// Frames in a mixed batch, and batches in a validation. The size of the data bounds neither.
constexpr std::int64_t kMaxDrawnAtOnce = 100'000;

struct DataSettings {
  std::variant<std::string, std::vector<std::string>> systems = ".";
  std::variant<std::string, std::int64_t, Integers> batch_size = "auto";
  std::string auto_prob = "prob_sys_size";
  std::optional<std::vector<double>> sys_probs;
  double min_pair_dist = 0;  // Å. Only training data has this key.

  void declare(Options& options);
  std::vector<std::string> locations() const;

  /// Removes the frames that "filter:N" or min_pair_dist rule out, and the systems left empty.
  void filter(std::vector<System>& data) const;
};

/// How many of the system's frames it takes, on average, to have that many atoms.
std::int64_t frames_for_atoms(const System& system, std::int64_t atoms);

/// How many times a frame counts. Frames without it count once.
inline Field copies_field() { return {"numb_copy", 1, false}; }

/// [batch, frame]
using Batches = std::vector<std::vector<const Frame*>>;

std::int64_t count_frames(const Batches& batches);

/// Draws batches. It picks a system by its probability and takes that system's next frames, which
/// come in a new random order in each pass. The systems must outlive it.
class Sampler {
 public:
  Sampler(std::span<const System> systems, const DataSettings& settings, Rng rng);

  /// Appends the frames of the next batch.
  void draw(std::vector<const Frame*>& batch);
  Batches draw(std::int64_t count);

  std::int64_t batch_size(std::size_t system) const { return streams_[system].batch_size; }
  double probability(std::size_t system) const;
  /// The steps in which `ranks` processes pass over every system that they draw from, on average.
  double epoch_length(const DataSettings& settings, int ranks) const;

  /// [1 + system]: the draws so far, and the frames taken from each system. These counts and the
  /// seed decide all that follows. It is the sampler's own array.
  const Array& position() const { return position_; }
  void reseed(Rng rng);
  /// A copy shares its position with the original, until this.
  void detach() { position_ = position_.clone(); }

 private:
  struct Stream {
    std::vector<const Frame*> frames;    // With their copies.
    std::vector<const Frame*> shuffled;  // The order of pass `pass`.
    std::int64_t pass = -1;
    std::int64_t batch_size = 1;
  };

  std::size_t pick_system();
  const Frame* next_frame(std::size_t system);

  Rng rng_;
  bool mixes_systems_ = false;
  std::vector<Stream> streams_;
  std::vector<double> cumulative_;  // [system], probabilities.
  Array position_;
};

}  // namespace deepwell

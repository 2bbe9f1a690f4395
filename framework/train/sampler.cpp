#include "deepwell/train/sampler.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "deepwell/atoms/neighbors.h"
#include "deepwell/base/error.h"
#include "deepwell/base/log.h"
#include "deepwell/base/text.h"

namespace deepwell {
namespace {

constexpr std::int64_t kMaxBatchRule = 1 << 24;
constexpr double kMaxCopies = 10000;
constexpr std::int64_t kMaxTotalCopies = 100'000'000;

/// batch_size as text: "auto", or auto, max, filter or mixed with ":N".
struct BatchRule {
  std::string_view kind;
  std::int64_t number = 0;

  static BatchRule of(const DataSettings& settings) {
    const auto* text = std::get_if<std::string>(&settings.batch_size);
    if (text == nullptr) return {};
    if (*text == "auto") return {"auto", 32};
    const std::vector<std::string_view> words = split(*text, ':');
    const bool known =
        words[0] == "auto" || words[0] == "max" || words[0] == "filter" || words[0] == "mixed";
    if (!known || words.size() != 2) return {};
    return {words[0], to_number<std::int64_t>(words[1]).value_or(0)};
  }
};

/// The numbers in batch_size, in whichever form it has.
Integers batch_numbers(const DataSettings& settings) {
  if (const auto* list = std::get_if<Integers>(&settings.batch_size)) return *list;
  const auto* single = std::get_if<std::int64_t>(&settings.batch_size);
  return {single != nullptr ? *single : BatchRule::of(settings).number};
}

std::int64_t frames_per_batch(const DataSettings& settings, std::span<const System> systems,
                              std::size_t index) {
  if (const auto* list = std::get_if<Integers>(&settings.batch_size)) {
    if (list->size() != systems.size()) {
      throw Error("batch_size has {} entries, but there are {} systems", list->size(),
                  systems.size());
    }
    return (*list)[index];
  }
  const std::int64_t largest =
      std::ranges::max_element(systems[index].frames, {}, &Frame::size)->size();
  const auto [kind, number] = BatchRule::of(settings);
  if (kind == "auto") return frames_for_atoms(systems[index], number);
  if (kind == "max" || kind == "filter") return std::max<std::int64_t>(1, number / largest);
  return batch_numbers(settings)[0];
}

std::int64_t copies_of(const Frame& frame) {
  const std::vector<double>* given = frame.find(copies_field().name);
  const double copies = given == nullptr ? 1 : given->front();
  if (copies < 0 || copies > kMaxCopies || copies != std::floor(copies)) {
    throw Error("{}: numb_copy is {}, not a whole number up to {}", frame.origin, copies,
                kMaxCopies);
  }
  return static_cast<std::int64_t>(copies);
}

void check_total_copies(std::span<const System> systems) {
  std::int64_t total = 0;
  for (const System& system : systems) {
    for (const Frame& frame : system.frames) total += copies_of(frame);
  }
  if (total > kMaxTotalCopies)
    throw Error("numb_copy adds up to {}; the limit is {}", total, kMaxTotalCopies);
}

std::vector<const Frame*> with_copies(const System& system) {
  std::vector<const Frame*> frames;
  for (const Frame& frame : system.frames) frames.insert(frames.end(), copies_of(frame), &frame);
  return frames;
}

/// Gives `total` to the chosen systems, in proportion to their numbers of batches.
void share_out(double total, const std::vector<double>& batches,
               FunctionRef<bool(std::size_t)> chosen, std::vector<double>& weights) {
  double all = 0;
  for (std::size_t system = 0; system < batches.size(); ++system) {
    if (chosen(system)) all += batches[system];
  }
  for (std::size_t system = 0; system < batches.size(); ++system) {
    if (chosen(system)) weights[system] = all > 0 ? total * batches[system] / all : 0;
  }
}

std::vector<double> weights_from_list(const std::vector<double>& given,
                                      const std::vector<double>& batches) {
  if (given.size() != batches.size()) {
    throw Error("sys_probs has {} entries, but there are {} systems", given.size(), batches.size());
  }
  double rest = 1;
  for (const double probability : given) rest -= std::max(probability, 0.0);
  if (rest < -1e-8 && std::ranges::min(given) < 0) {
    throw Error("sys_probs add up to more than 1, which leaves nothing for the negative entries");
  }
  std::vector<double> weights = given;
  share_out(
      std::max(rest, 0.0), batches, [&](std::size_t system) { return given[system] < 0; }, weights);
  return weights;
}

std::vector<double> weights_from_rule(std::string_view rule, const std::vector<double>& batches) {
  std::vector<std::string_view> parts = split(rule, ';');
  std::erase(parts, "");
  if (parts == std::vector<std::string_view>{"prob_uniform"})
    return std::vector(batches.size(), 1.0);
  if (parts.empty() || parts[0] != "prob_sys_size") {
    throw Error("auto_prob is '{}', not prob_uniform or prob_sys_size", rule);
  }
  if (parts.size() == 1) return batches;

  std::vector<double> weights(batches.size());
  for (const std::string_view block : std::span(parts).subspan(1)) {
    std::vector<std::string_view> words = split(block, ':');
    if (words.size() != 3) words.assign(3, "");
    const auto begin = to_number<std::size_t>(words[0]);
    const auto end = to_number<std::size_t>(words[1]);
    const auto weight = to_number<double>(words[2]);
    if (!begin || !end || !weight || *begin > *end || *end > batches.size() ||
        !std::isfinite(*weight) || *weight < 0) {
      throw Error("auto_prob: '{}' is not BEGIN:END:WEIGHT within the {} systems", block,
                  batches.size());
    }
    share_out(
        *weight, batches, [&](std::size_t system) { return *begin <= system && system < *end; },
        weights);
  }
  return weights;
}

/// [system], adding up to 1.
std::vector<double> probabilities(const DataSettings& settings,
                                  const std::vector<double>& batches) {
  std::vector<double> weights = settings.sys_probs ? weights_from_list(*settings.sys_probs, batches)
                                                   : weights_from_rule(settings.auto_prob, batches);
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (total <= 0) throw Error("no system has a probability above 0");
  for (double& weight : weights) weight /= total;
  return weights;
}

bool has_pair_within(const Frame& frame, double distance, NeighborSearch& search) {
  search.prepare(frame, distance);
  std::vector<Neighbor> found;
  for (std::int32_t centre = 0; centre < frame.size(); ++centre) {
    found.clear();
    try {
      search.find(centre, found);
    } catch (const Error&) {
      return true;  // The atom coincides with another, or has too many of them this close.
    }
    const auto is_close = [&](const Neighbor& other) {
      return other.atom != centre && other.distance < distance;
    };
    if (std::ranges::any_of(found, is_close)) return true;
  }
  return false;
}

void remove_frames(std::vector<System>& data, std::string_view key, const std::string& fault,
                   FunctionRef<bool(const Frame&)> has_fault) {
  std::size_t removed = 0;
  for (System& system : data) removed += std::erase_if(system.frames, has_fault);
  std::erase_if(data, [](const System& system) { return system.frames.empty(); });
  if (data.empty()) throw Error("{}: every frame has {}", key, fault);
  if (removed > 0) log_info("{}: left out {} frames with {}", key, removed, fault);
}

}  // namespace

std::int64_t frames_for_atoms(const System& system, std::int64_t atoms) {
  std::int64_t total = 0;
  for (const Frame& frame : system.frames) total += frame.size();
  return total == 0 ? 1 : (atoms * std::ssize(system.frames) + total - 1) / total;
}

std::int64_t count_frames(const Batches& batches) {
  std::int64_t count = 0;
  for (const auto& batch : batches) count += std::ssize(batch);
  return count;
}

void DataSettings::declare(Options& options) {
  options.required("systems", systems,
                   "Folders, HDF5 files or extended XYZ files. Folders are searched at any depth.");
  options.check(!locations().empty(), "systems", "is empty");
  options(
      "batch_size", batch_size,
      "Frames per batch and MPI rank: a number, a list with one for each system, \"auto\" or "
      "\"auto:N\" (at least 32 or N atoms), \"max:N\" (at most N atoms), \"filter:N\" (the same, "
      "leaving out larger frames) or \"mixed:N\" (N frames, each from any system).");
  options.check(std::ranges::all_of(
                    batch_numbers(*this),
                    [](std::int64_t number) { return number > 0 && number <= kMaxBatchRule; }),
                "batch_size",
                fmt::format("must be N, a list of them, auto, auto:N, max:N, filter:N or mixed:N, "
                            "with N from 1 to {}",
                            kMaxBatchRule));
  const BatchRule rule = BatchRule::of(*this);
  options.check(rule.kind != "mixed" || rule.number <= kMaxDrawnAtOnce, "batch_size",
                fmt::format("may mix at most {} frames", kMaxDrawnAtOnce));
  options("auto_prob|auto_prob_style", auto_prob,
          "How often each system is drawn: \"prob_uniform\", \"prob_sys_size\" (by its number of "
          "batches), or \"prob_sys_size;BEGIN:END:WEIGHT;...\" (by that, within weighted blocks).");
  options("sys_probs|sys_weights", sys_probs,
          "A weight for each system, in place of auto_prob. Negative entries share what the others "
          "leave of 1.");
  options.refuse("rglob_patterns");
  options.refuse("set_prefix", R"("set")");
}

std::vector<std::string> DataSettings::locations() const {
  if (const auto* single = std::get_if<std::string>(&systems)) return {*single};
  return std::get<std::vector<std::string>>(systems);
}

void DataSettings::filter(std::vector<System>& data) const {
  const BatchRule rule = BatchRule::of(*this);
  if (rule.kind == "filter") {
    remove_frames(data, "batch_size", fmt::format("more than {} atoms", rule.number),
                  [&](const Frame& frame) { return frame.size() > rule.number; });
  }
  if (min_pair_dist <= 0) return;
  const std::size_t systems_before = data.size();
  NeighborSearch search;
  remove_frames(data, "min_pair_dist", fmt::format("atoms closer than {} Å", min_pair_dist),
                [&](const Frame& frame) { return has_pair_within(frame, min_pair_dist, search); });
  const bool goes_by_position = sys_probs || std::holds_alternative<Integers>(batch_size) ||
                                auto_prob.find(':') != std::string::npos;
  if (goes_by_position && data.size() < systems_before) {
    throw Error(
        "min_pair_dist leaves out whole systems, which sys_probs, auto_prob or batch_size "
        "count by position");
  }
}

Sampler::Sampler(std::span<const System> systems, const DataSettings& settings, Rng rng)
    : rng_(rng),
      mixes_systems_(BatchRule::of(settings).kind == "mixed"),
      position_(DType::int64, {1 + std::ssize(systems)}) {
  check_total_copies(systems);
  std::vector<double> batches;
  for (std::size_t index = 0; index < systems.size(); ++index) {
    Stream& stream = streams_.emplace_back(Stream{.frames = with_copies(systems[index])});
    const std::int64_t frames = std::ssize(stream.frames);
    if (frames == 0) throw Error("{} has no frames to draw", systems[index].name);
    stream.batch_size = frames_per_batch(settings, systems, index);
    if (!mixes_systems_) stream.batch_size = std::min(stream.batch_size, frames);
    batches.push_back(static_cast<double>(frames) / static_cast<double>(stream.batch_size));
  }

  cumulative_ = probabilities(settings, batches);
  std::partial_sum(cumulative_.begin(), cumulative_.end(), cumulative_.begin());
  const double total = cumulative_.back();  // Exactly 1 must come last, whatever the rounding.
  for (double& sum : cumulative_) sum /= total;
}

double Sampler::probability(std::size_t system) const {
  return cumulative_[system] - (system == 0 ? 0 : cumulative_[system - 1]);
}

double Sampler::epoch_length(const DataSettings& settings, int ranks) const {
  // As in DeePMD-kit, a pass ends with a short batch here, which counts as a whole one.
  std::vector<double> batches;
  batches.reserve(streams_.size());
  for (const Stream& stream : streams_) {
    batches.push_back(std::ceil(static_cast<double>(stream.frames.size()) /
                                static_cast<double>(stream.batch_size * ranks)));
  }
  const std::vector<double> shares = probabilities(settings, batches);
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  double longest = 0;
  for (std::size_t system = 0; system < shares.size(); ++system) {
    if (shares[system] > 0) longest = std::max(longest, batches[system] / (shares[system] / total));
  }
  return std::ceil(longest);
}

void Sampler::reseed(Rng rng) {
  rng_ = rng;
  for (Stream& stream : streams_) stream.pass = -1;
}

void Sampler::draw(std::vector<const Frame*>& batch) {
  const std::size_t system = pick_system();
  for (std::int64_t taken = 0; taken < streams_[system].batch_size; ++taken) {
    batch.push_back(next_frame(mixes_systems_ && taken > 0 ? pick_system() : system));
  }
}

Batches Sampler::draw(std::int64_t count) {
  Batches batches(count);
  for (auto& batch : batches) draw(batch);
  return batches;
}

std::size_t Sampler::pick_system() {
  std::int64_t& draws = position_.as<std::int64_t>()[0];
  const double point = rng_.fork(0).fork(draws++).uniform();
  return std::ranges::upper_bound(cumulative_, point) - cumulative_.begin();
}

const Frame* Sampler::next_frame(std::size_t system) {
  Stream& stream = streams_[system];
  const auto taken = static_cast<std::uint64_t>(position_.as<std::int64_t>()[1 + system]++);
  const auto pass = static_cast<std::int64_t>(taken / stream.frames.size());
  if (pass != stream.pass) {
    stream.pass = pass;
    stream.shuffled = stream.frames;
    rng_.fork(1 + system).fork(pass).shuffle(std::span(stream.shuffled));
  }
  return stream.shuffled[taken % stream.frames.size()];
}

}  // namespace deepwell

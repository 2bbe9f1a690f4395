#include "deepwell/cli/audit.h"

#include <Eigen/Cholesky>
#include <algorithm>
#include <cmath>
#include <map>
#include <unordered_map>

#include "deepwell/atoms/neighbors.h"
#include "deepwell/base/error.h"

namespace deepwell::cli {
namespace {

/// An outlier is this many standard deviations from the median, as the bulk of the data has them.
constexpr double kFarOut = 8;
constexpr double kLeastEnergySpread = 1e-3;  // eV/atom
constexpr double kLeastForceSpread = 0.1;    // eV/Å
constexpr double kLargestDrift = 0.01;       // eV/Å
constexpr double kSamePlace = 1e-5;          // Å

double median_of(std::vector<double> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

void sort_by_size(std::vector<Outlier>& found) {
  std::ranges::stable_sort(found, std::greater(),
                           [](const Outlier& one) { return std::abs(one.value); });
}

std::vector<Outlier> far_out(std::vector<Outlier> all, double least_spread, bool above_only) {
  if (all.empty()) return all;
  std::vector<double> values(all.size());
  std::ranges::transform(all, values.begin(), &Outlier::value);
  const double median = median_of(values);
  for (double& value : values) value = std::abs(value - median);
  // For a normal distribution, the median departure is this share of a standard deviation.
  const double reach = kFarOut * std::max(median_of(values) / 0.6745, least_spread);
  std::erase_if(all, [&](const Outlier& one) {
    return (above_only ? one.value - median : std::abs(one.value - median)) <= reach;
  });
  sort_by_size(all);
  return all;
}

/// measure(forces) for each frame that has them, where `forces` is [3, atom].
template <class Measure>
std::vector<Outlier> measure_forces(FrameSet frames, const Measure& measure) {
  std::vector<Outlier> all;
  for (const Frame* frame : frames) {
    if (const std::vector<double>* forces = frame->find("force")) {
      all.push_back({frame, measure(Eigen::Matrix3Xd::Map(forces->data(), 3, frame->size()))});
    }
  }
  return all;
}

std::size_t geometry_hash(const Frame& frame) {
  using Place = std::array<double, 4>;
  const auto place = [](const Vector3& position, double tag) {
    // Adding 0 turns -0 into 0.
    const auto rounded = [&](int axis) { return std::round(position[axis] / kSamePlace) + 0.0; };
    return Place{tag, rounded(0), rounded(1), rounded(2)};
  };
  std::vector<Place> places;
  places.reserve(frame.size() + 3);
  for (std::int64_t atom = 0; atom < frame.size(); ++atom)
    places.push_back(place(frame.positions[atom], frame.types[atom]));
  for (int axis = 0; axis < 3; ++axis) {
    if (frame.cell.periodic[axis]) places.push_back(place(frame.cell.vectors[axis], -1));
  }
  std::ranges::sort(places);
  return std::hash<std::string_view>()(
      {reinterpret_cast<const char*>(places.data()), places.size() * sizeof(Place)});
}

}  // namespace

Contacts closest_pairs(FrameSet frames, double within) {
  Contacts contacts;
  std::map<std::pair<std::int32_t, std::int32_t>, ClosePair> by_types;
  NeighborSearch search;
  std::vector<Neighbor> neighbors;
  for (const Frame* frame : frames) {
    try {
      search.prepare(*frame, within);
      for (std::int32_t centre = 0; centre < frame->size(); ++centre) {
        neighbors.clear();
        search.find(centre, neighbors);
        for (const Neighbor& neighbor : neighbors) {
          if (neighbor.atom < centre) continue;
          const ClosePair pair{neighbor.distance, frame, centre, neighbor.atom};
          ClosePair& closest =
              by_types
                  .try_emplace(std::minmax(frame->types[centre], frame->types[neighbor.atom]), pair)
                  .first->second;
          if (pair.distance < closest.distance) closest = pair;
        }
      }
    } catch (const Error& error) {
      contacts.faults.emplace_back(error.what());
    }
  }
  for (const auto& [types, pair] : by_types) contacts.pairs.push_back(pair);
  std::ranges::stable_sort(contacts.pairs, {}, &ClosePair::distance);
  return contacts;
}

std::vector<Outlier> energy_outliers(FrameSet frames, std::int64_t type_count) {
  std::vector<Outlier> residuals;
  std::vector<std::vector<std::pair<std::int32_t, double>>> shares;  // [residual][element present]
  for (const Frame* frame : frames) {
    const std::vector<double>* energy = frame->find("energy");
    if (energy == nullptr) continue;
    const auto atoms = static_cast<double>(frame->size());
    std::map<std::int32_t, double> of_type;
    for (const std::int32_t type : frame->types) of_type[type] += 1 / atoms;
    residuals.push_back({frame, (*energy)[0] / atoms});
    shares.emplace_back(of_type.begin(), of_type.end());
  }
  // Least absolute deviations, by least squares that are weighted anew in each round.
  constexpr int kRounds = 30;
  for (int round = 0; round < kRounds && !residuals.empty(); ++round) {
    Eigen::MatrixXd normal = Eigen::MatrixXd::Zero(type_count, type_count);
    Eigen::VectorXd target = Eigen::VectorXd::Zero(type_count);
    for (std::size_t row = 0; row < residuals.size(); ++row) {
      const double residual = residuals[row].value;
      const double weight = round == 0 ? 1 : 1 / std::max(std::abs(residual), kLeastEnergySpread);
      for (const auto& [type, share] : shares[row]) {
        target(type) += weight * share * residual;
        for (const auto& [other, its_share] : shares[row])
          normal(type, other) += weight * share * its_share;
      }
    }
    // One stoichiometry leaves the fit open. What this holds back, the next round takes.
    normal.diagonal().array() += 1e-10 * normal.trace();
    const Eigen::VectorXd energies = normal.llt().solve(target);
    for (std::size_t row = 0; row < residuals.size(); ++row) {
      for (const auto& [type, share] : shares[row]) residuals[row].value -= share * energies(type);
    }
  }
  return far_out(std::move(residuals), kLeastEnergySpread, /*above_only=*/false);
}

std::vector<Outlier> force_outliers(FrameSet frames) {
  const auto largest = [](const auto& forces) { return forces.colwise().norm().maxCoeff(); };
  return far_out(measure_forces(frames, largest), kLeastForceSpread, /*above_only=*/true);
}

std::vector<Outlier> drifting_frames(FrameSet frames) {
  std::vector<Outlier> found =
      measure_forces(frames, [](const auto& forces) { return forces.rowwise().mean().norm(); });
  std::erase_if(found, [](const Outlier& one) { return one.value <= kLargestDrift; });
  sort_by_size(found);
  return found;
}

std::vector<std::pair<const Frame*, const Frame*>> duplicates(FrameSet frames) {
  std::vector<std::pair<const Frame*, const Frame*>> found;
  std::unordered_map<std::size_t, const Frame*> first_with;
  for (const Frame* frame : frames) {
    const auto [first, is_new] = first_with.try_emplace(geometry_hash(*frame), frame);
    if (!is_new) found.emplace_back(first->second, frame);
  }
  return found;
}

}  // namespace deepwell::cli

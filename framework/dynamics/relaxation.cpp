#include "deepwell/dynamics/relaxation.h"

#include <algorithm>
#include <numeric>
#include <ranges>

#include "deepwell/dynamics/vectors.h"

namespace deepwell {
namespace {

constexpr std::size_t kSecantsKept = 30;
constexpr double kBondStiffness = 50;  // eV/Å². It stands in until a curvature has been seen.
/// eV per atom. Near the minimum, the rounding of float32 networks hides a true fall.
constexpr double kEnergyNoise = 1e-6;

double dot(const std::vector<double>& a, const std::vector<double>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

/// The forces times the inverse Hessian that the secants imply.
std::vector<double> Relaxation::newton_move() const {
  std::vector<double> move = simulation_.prediction().forces;
  std::vector<double> shares;
  shares.reserve(secants_.size());
  for (const auto& [earlier, change] : secants_) {
    shares.push_back(dot(earlier, move) / dot(earlier, change));
    columns(move) -= shares.back() * columns(change);
  }
  if (secants_.empty()) {
    columns(move) /= kBondStiffness;
  } else {
    const auto& [earlier, change] = secants_.front();
    columns(move) *= dot(earlier, change) / dot(change, change);
  }
  for (const auto& [earlier, change] : std::views::reverse(secants_)) {
    columns(move) += (shares.back() - dot(change, move) / dot(earlier, change)) * columns(earlier);
    shares.pop_back();
  }
  return move;
}

void Relaxation::step() {
  std::vector<double> move = newton_move();
  const double longest = columns(move).colwise().norm().maxCoeff();
  if (longest > reach_) columns(move) *= reach_ / longest;

  const std::vector<Vector3> before = simulation_.frame().positions;
  const double ceiling =
      simulation_.prediction().energy + kEnergyNoise * static_cast<double>(before.size());
  std::vector<double> change = simulation_.prediction().forces;
  std::vector<Vector3> after = before;
  columns(after) += columns(move);
  simulation_.move_to(std::move(after));

  columns(change) -= columns(simulation_.prediction().forces);
  if (dot(move, change) > 0) secants_.push_front({std::move(move), std::move(change)});
  if (secants_.size() > kSecantsKept) secants_.pop_back();
  if (simulation_.prediction().energy <= ceiling) {
    reach_ = std::min(kLongestMove, 2 * reach_);
    return;
  }
  simulation_.move_to(before);
  reach_ = std::min(reach_, longest) / 4;
}

}  // namespace deepwell

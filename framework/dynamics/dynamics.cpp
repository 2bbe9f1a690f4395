#include "deepwell/dynamics/dynamics.h"

#include <algorithm>
#include <cmath>

#include "deepwell/atoms/elements.h"
#include "deepwell/dynamics/vectors.h"

namespace deepwell {
namespace {

constexpr double kBoltzmann = 8.617333262e-5;     // eV/K
constexpr double kTimeUnit = 10.180505717871193;  // fs. It is Å √(u / eV).
constexpr double kLongestMove = 1;                // Å, of an atom in one step.
constexpr double kPullStiffness = 4;              // eV/Å²
constexpr double kStrongestPull = 2;              // eV/Å

Eigen::Matrix3Xd velocities(const std::vector<double>& momenta, const std::vector<double>& masses) {
  return columns(momenta).array().rowwise() /
         Eigen::RowVectorXd::Map(masses.data(), std::ssize(masses)).array();
}

const std::vector<double>* find_checked(const Frame& frame, const Field& field) {
  const std::vector<double>* values = frame.find(field.name);
  if (values == nullptr || std::ssize(*values) == field.width * frame.size()) return values;
  throw Error("{}: {} {} for {} atoms", frame.origin, values->size(), field.name, frame.size());
}

}  // namespace

std::vector<Field> trajectory_fields(const Model& model) {
  std::vector<Field> fields = model.input_fields();
  fields.insert(fields.end(),
                {energy_label(), virial_label(), force_label(), momentum_field(), mass_field()});
  return fields;
}

void DynamicsSettings::declare(Options& options) {
  const auto is_positive = [](double value) { return value > 0 && std::isfinite(value); };
  options("ensemble", ensemble, "nve, or nvt for a Langevin thermostat.");
  options.check_one_of("ensemble", ensemble, {"nve", "nvt"});
  options("temperature", temperature, "Of the thermostat, and of momenta that are drawn, K.");
  options.check(temperature == 0 || is_positive(temperature), "temperature",
                "must not be negative");
  options("time_step", time_step, "fs");
  options.check(is_positive(time_step), "time_step", "must be positive");
  options("damping", damping, "The time in which the thermostat's friction acts, fs.");
  options.check(is_positive(damping), "damping", "must be positive");
  options("seed", seed, "Of the momenta and the noise. By default a fresh one.");
}

Dynamics::Dynamics(Simulation& simulation, const Frame& start, const DynamicsSettings& settings)
    : simulation_(simulation), rng_(settings.seed ? *settings.seed : fresh_seed()) {
  configure(settings);
  find_masses();
  if (const std::vector<double>* given = find_checked(start, momentum_field())) {
    momenta_ = *given;
    return;
  }
  momenta_ = thermal_momenta();
  auto momenta = columns(momenta_);
  const auto masses = Eigen::RowVectorXd::Map(masses_.data(), std::ssize(masses_));
  const Eigen::Vector3d drift = momenta.rowwise().sum() / masses.sum();
  if (masses.size() > 1) momenta -= drift * masses;
  if (temperature() > 0) momenta *= std::sqrt(settings_.temperature / temperature());
}

void Dynamics::configure(DynamicsSettings settings) {
  Options::validate([&](Options& options) { settings.declare(options); });
  settings_ = std::move(settings);
}

void Dynamics::set_pull(std::optional<Pull> pull) {
  if (pull && (pull->atom < 0 || pull->atom >= std::ssize(masses_)))
    throw Error("there is no atom {} among {}", pull->atom, masses_.size());
  pull_ = pull;
}

void Dynamics::find_masses() {
  const Frame& start = simulation_.frame();
  if (const std::vector<double>* given = find_checked(start, mass_field())) {
    if (!(std::ranges::min(*given) > 0)) throw Error("{}: masses must be positive", start.origin);
    masses_ = *given;
    return;
  }
  const std::vector<std::string>& names = simulation_.model().types().names;
  for (const std::int32_t type : start.types) {
    const std::string name = names.empty() ? std::to_string(type) : names[type];
    masses_.push_back(atomic_mass(name));
    if (masses_.back() > 0) continue;
    throw Error("{}: the mass of type {} is not known; add a column of masses", start.origin, name);
  }
}

std::vector<double> Dynamics::thermal_momenta() {
  std::vector<double> momenta(3 * masses_.size());
  for (std::size_t at = 0; at < momenta.size(); ++at)
    momenta[at] = rng_.normal() * std::sqrt(masses_[at / 3] * kBoltzmann * settings_.temperature);
  return momenta;
}

void Dynamics::kick(std::vector<double>& momenta, double duration) const {
  columns(momenta) += duration * columns(simulation_.prediction().forces);
  if (!pull_) return;
  const Eigen::Vector3d force =
      kPullStiffness * (view(pull_->target) - view(simulation_.frame().positions[pull_->atom]));
  columns(momenta).col(pull_->atom) +=
      duration * force / std::max(1.0, force.norm() / kStrongestPull);
}

void Dynamics::step() {
  const double half = settings_.time_step / kTimeUnit / 2;
  std::vector<double> next = momenta_;
  kick(next, half);
  Eigen::Matrix3Xd moves = half * velocities(next, masses_);
  if (settings_.ensemble == "nvt") {
    const double kept = std::exp(-settings_.time_step / settings_.damping);
    const std::vector<double> noise = thermal_momenta();
    columns(next) = kept * columns(next) + std::sqrt(1 - kept * kept) * columns(noise);
  }
  moves += half * velocities(next, masses_);

  Eigen::Index fastest = 0;
  const double longest = moves.colwise().norm().maxCoeff(&fastest);
  if (!(longest <= kLongestMove)) {
    throw Error(
        "at {:g} fs, atom {} would move {:.3g} Å in one step. The time step is too long, or the "
        "atoms have left what the model was trained on",
        time_, fastest, longest);
  }
  std::vector<Vector3> positions = simulation_.frame().positions;
  columns(positions) += moves;
  simulation_.move_to(std::move(positions));
  kick(next, half);
  momenta_ = std::move(next);
  time_ += settings_.time_step;
}

double Dynamics::kinetic_energy() const {
  return columns(momenta_).cwiseProduct(velocities(momenta_, masses_)).sum() / 2;
}

double Dynamics::temperature() const {
  return 2 * kinetic_energy() / (static_cast<double>(momenta_.size()) * kBoltzmann);
}

Frame Dynamics::snapshot() const {
  Frame frame = simulation_.labelled();
  frame.fields[momentum_field().name] = momenta_;
  return frame;
}

}  // namespace deepwell

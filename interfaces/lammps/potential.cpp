#include "potential.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "failure.h"

namespace deepwell::lammps {

Potential::Potential(std::string path, const Settings& settings, Units units)
    : path_(std::move(path)), units_(units) {
  deepwell_model* loaded = nullptr;
  check(deepwell_load(path_.c_str(), settings.head.c_str(), settings.device.c_str(), &loaded));
  model_.reset(loaded);
  if (std::string_view(info().kind) != "ener") {
    throw Refusal("{} predicts {}, not an energy", path_, info().label);
  }
  if (info().spin_width > 0) throw Refusal("{} has spin, which is not implemented here", path_);
  for (const deepwell_type& type : std::span(info().types, info().type_count)) {
    type_names_.push_back(type.name != nullptr ? type.name : std::to_string(type_names_.size()));
  }
}

void Potential::map_types(std::span<const std::string> names) {
  type_map_.assign(1, -1);
  for (const std::string& name : names) {
    const auto found = std::ranges::find(type_names_, name);
    if (name != kNull && found == type_names_.end()) {
      std::string known;
      for (const std::string& own : type_names_) known += " " + own;
      throw Refusal("{} has no type {}, only{}", path_, name, known);
    }
    type_map_.push_back(name == kNull ? -1
                                      : static_cast<std::int32_t>(found - type_names_.begin()));
  }
}

const char* Potential::rival_element(int type, double mass) const {
  // Inputs round masses, by less than the first share. Neighbours such as Co and Ni, or Ar and Ca,
  // differ by less than the second, and are not told apart.
  constexpr double kRounding = 0.01;
  constexpr double kClearly = 0.02;
  const auto misfit = [&](const deepwell_type& element) {
    return std::abs(mass / units_.dalton - element.mass) / (mass / units_.dalton);
  };
  const std::span elements(info().types, info().type_count);
  if (type_map_[type] < 0) return nullptr;
  const deepwell_type& own = elements[type_map_[type]];
  const deepwell_type& best = *std::ranges::min_element(elements, {}, misfit);
  return own.mass > 0 && misfit(own) > kClearly && misfit(best) < kRounding ? best.name : nullptr;
}

const Share& Potential::evaluate(deepwell_domain domain, bool atom_virials) {
  const std::size_t count = domain.atoms.atom_count;
  types_.resize(count);
  for (std::size_t atom = 0; atom < count; ++atom)
    types_[atom] = type_map_[domain.atoms.types[atom]];
  domain.atoms.types = types_.data();
  domain.first_type = type_map_[domain.first_type];

  share_.atom_energies.resize(domain.own_count);
  share_.forces.resize(3 * count);
  // An empty rank must ask for them too, with a pointer that is not null.
  share_.atom_virials.resize(atom_virials ? 9 * count + 1 : 0);
  const deepwell_result result{.output = &share_.energy,
                               .atom_outputs = share_.atom_energies.data(),
                               .forces = share_.forces.data(),
                               .virial = share_.virial.data(),
                               .atom_virials = atom_virials ? share_.atom_virials.data() : nullptr};
  if (deepwell_evaluate_domain(model_.get(), &domain, &result) != DEEPWELL_OK) {
    throw Failure(fmt::format("{}: {}", path_, deepwell_last_error()));
  }

  const auto convert = [](std::span<double> values, double unit) {
    for (double& value : values) value *= unit;
  };
  share_.energy *= units_.electronvolt;
  convert(share_.virial, units_.electronvolt);
  convert(share_.atom_energies, units_.electronvolt);
  convert(share_.forces, units_.force());
  convert(share_.atom_virials, units_.electronvolt);
  return share_;
}

}  // namespace deepwell::lammps

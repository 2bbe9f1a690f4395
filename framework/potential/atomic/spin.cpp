#include "deepwell/potential/atomic/spin.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "deepwell/atoms/virtual_atoms.h"
#include "deepwell/potential/type_masks.h"

namespace deepwell {
namespace {

class SpinModel final : public AtomicModel {
 public:
  SpinModel(std::unique_ptr<AtomicModel> backbone, std::vector<double> scales)
      : backbone_(std::move(backbone)), scales_(std::move(scales)) {}

  Tensor operator()(const Neighborhood& neighbors) const override {
    return gather((*backbone_)(doubled(neighbors)), iota(neighbors.batch.atoms));
  }

  void calibrate(const Neighborhood& neighbors, Survey survey, double least_deviation) override {
    backbone_->calibrate(doubled(neighbors), survey, least_deviation);
  }

  bool depends_on_atom_order() const override { return backbone_->depends_on_atom_order(); }

  void observe(const Batch& batch, const Tensor& atom_outputs,
               Observables& observables) const override {
    observables.set(magnetic_force_label(), -grad(atom_outputs, batch.field(spin_field())));
  }

  void visit(Visitor& visitor) override { backbone_->visit(visitor); }

 private:
  /// Placeholders are excluded and not left out, because in DeePMD-kit they take slots.
  Neighborhood doubled(const Neighborhood& neighbors) const {
    const std::size_t types = scales_.size();
    const std::vector<bool>& given = neighbors.rule.excluded;
    const auto is_placeholder = [&](std::size_t type) {
      return type >= types && scales_[type - types] == 0;
    };
    std::vector<bool> excluded(4 * types * types);
    for (std::size_t first = 0; first < 2 * types; ++first) {
      for (std::size_t second = 0; second < 2 * types; ++second) {
        excluded[first * 2 * types + second] =
            is_placeholder(first) || is_placeholder(second) ||
            (!given.empty() && first < types && second < types && given[first * types + second]);
      }
    }
    Neighborhood all{neighbors.batch.with_virtual_atoms(scales_), neighbors.rule};
    all.rule.excluded = std::move(excluded);
    return all;
  }

  std::unique_ptr<AtomicModel> backbone_;
  std::vector<double> scales_;
};

std::vector<bool> magnetic_types(const SpinSettings& settings,
                                 const std::vector<std::string>& type_map, const Options& options) {
  Integers listed;
  if (const auto* flags = std::get_if<std::vector<bool>>(&settings.use_spin)) {
    if (flags->size() == type_map.size()) return *flags;
    if (!flags->empty()) options.fail("spin.use_spin", "must have one entry for each type");
  } else if (const auto* names = std::get_if<std::vector<std::string>>(&settings.use_spin)) {
    for (const std::string& name : *names) {
      listed.push_back(std::ranges::find(type_map, name) - type_map.begin());
      if (listed.back() == std::ssize(type_map)) {
        options.fail("spin.use_spin", fmt::format("lists {}, which type_map lacks", name));
      }
    }
  } else {
    listed = std::get<Integers>(settings.use_spin);
  }
  return listed_types(listed, std::ssize(type_map), "spin.use_spin");
}

std::vector<double> scales_by_type(const std::variant<double, std::vector<double>>& given,
                                   const std::vector<bool>& magnetic, const Options& options) {
  const std::vector<double> list = std::holds_alternative<double>(given)
                                       ? std::vector(magnetic.size(), std::get<double>(given))
                                       : std::get<std::vector<double>>(given);
  const bool lists_all = list.size() == magnetic.size();
  if (!lists_all && std::ssize(list) != std::ranges::count(magnetic, true)) {
    options.fail("spin.virtual_scale", "must have one entry for each type, or each with spin");
  }
  std::vector<double> scales(magnetic.size());
  std::size_t taken = 0;
  for (std::size_t type = 0; type < magnetic.size(); ++type) {
    if (!magnetic[type]) continue;
    scales[type] = list[lists_all ? type : taken++];
    if (scales[type] <= 0) options.fail("spin.virtual_scale", "must be positive");
  }
  return scales;
}

void make_room_for_virtual_atoms(Choice<DescriptorSettings>& descriptor, std::size_t types) {
  for (Reach* reach : descriptor->reaches()) {
    auto* counts = std::get_if<Integers>(&reach->sel);
    if (reach->slots != Reach::Slots::by_type || counts == nullptr || counts->size() != types) {
      continue;
    }
    counts->resize(2 * types);
    std::copy_n(counts->begin(), types, counts->begin() + static_cast<std::ptrdiff_t>(types));
  }
  // An atom without spin coincides with its virtual atom.
  constexpr double kProtection = 0.01;  // Å
  const auto declare = [&](Options& options) { descriptor.declare(options); };
  Json written = Options::write(declare);
  if (written.value("env_protection", kProtection) != 0) return;
  written["env_protection"] = kProtection;
  Options::read(written, declare);
}

}  // namespace

void SpinSettings::declare(Options& options) {
  options.required("use_spin", use_spin,
                   "The types with spin: a flag for each type, or their numbers or names.");
  options("virtual_scale", virtual_scale,
          "How far a virtual atom is from its real one for each unit of spin, Å: one number, or "
          "one for each type, or for each with spin.");
  std::optional<std::vector<double>> lengths;
  std::optional<std::vector<double>> norms;
  options("virtual_len", lengths, "Without virtual_scale, that is virtual_len / spin_norm.");
  options("spin_norm", norms, "The size of the spin of each type that has one.");
  if (!virtual_scale && lengths && norms) {
    if (lengths->size() != norms->size() || std::ranges::count(*norms, 0) > 0) {
      options.fail("spin_norm", "must have a number other than 0 for each of virtual_len");
    }
    std::ranges::transform(*lengths, *norms, lengths->begin(), std::divides());
    virtual_scale = *lengths;
  }
  options.refuse("scheme", R"("deepspin")");
  options.refuse("allow_missing_label", "false");
}

void SpinSettings::settle(const std::vector<std::string>& type_map,
                          Choice<DescriptorSettings>& descriptor, Options& options) {
  if (!virtual_scale && !options.is_reading()) return;  // The defaults, as they are listed.
  if (type_map.empty()) options.fail("spin", "needs a type_map");
  if (!virtual_scale) options.fail("spin.virtual_scale", "is missing");
  const std::vector<bool> magnetic = magnetic_types(*this, type_map, options);
  virtual_scale = scales_by_type(*virtual_scale, magnetic, options);
  use_spin = magnetic;
  make_room_for_virtual_atoms(descriptor, type_map.size());
}

const std::vector<double>& SpinSettings::scales() const {
  if (!virtual_scale) throw Error("spin.virtual_scale is missing");
  return std::get<std::vector<double>>(*virtual_scale);
}

std::unique_ptr<AtomicModel> with_spin(std::unique_ptr<AtomicModel> backbone,
                                       std::vector<double> scales) {
  return std::make_unique<SpinModel>(std::move(backbone), std::move(scales));
}

}  // namespace deepwell

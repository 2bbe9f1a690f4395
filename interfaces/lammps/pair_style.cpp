#include <atom.h>
#include <comm.h>
#include <error.h>
#include <force.h>
#include <memory.h>
#include <neighbor.h>
#include <update.h>

#include <algorithm>
#include <array>
#include <utility>

#include "committee.h"
#include "failure.h"
#include "local_atoms.h"
#include "parameters.h"

namespace deepwell::lammps {
namespace {

/// Where Deepwell's virial has LAMMPS's xx yy zz xy xz yz yx zx zy. LAMMPS puts the position's
/// component first, and Deepwell the force's.
constexpr std::array kComponents{0, 4, 8, 3, 6, 7, 1, 2, 5};

void add_symmetric(const double* virial, double scale, double* six) {
  for (int at = 0; at < 6; ++at) {
    six[at] += scale * (virial[kComponents[at]] + virial[kComponents[at < 3 ? at : at + 3]]) / 2;
  }
}

class PairStyle final : public CommunicatingPair {
 public:
  explicit PairStyle(LAMMPS_NS::LAMMPS* lammps) : CommunicatingPair(lammps), atoms_(lammps, *this) {
    single_enable = restartinfo = 0;
    one_coeff = manybody_flag = 1;
    no_virial_fdotr_compute = 1;  // A message's force need not lie on the ghost that sent it.
    centroidstressflag = LAMMPS_NS::CENTROID_AVAIL;
    ewaldflag = pppmflag = 1;
  }
  PairStyle(const PairStyle&) = delete;
  PairStyle& operator=(const PairStyle&) = delete;

  ~PairStyle() override {
    memory->destroy(setflag);
    memory->destroy(cutsq);
    memory->destroy(scale_);
  }

  void settings(int count, char** words) override {
    reporting([&] { load(parse_settings(std::span(words, count))); });
  }

  void coeff(int count, char** words) override {
    reporting([&] { name_types(std::span(words, count)); });
  }

  void init_style() override {
    reporting([&] { prepare_run(); });
  }

  double init_one(int first, int second) override {
    if (setflag[first][second] == 0) error->all(FLERR, "All pair coeffs are not set");
    return counts_[first] && counts_[second] ? cutoff_ : 0;
  }

  void setup() override { parameters_->set_up(); }

  void compute(int energy_flags, int virial_flags) override {
    ev_init(energy_flags, virial_flags);
    reporting([&] { evaluate(); });
  }

  /// DeePMD-kit's restart files name the style, and hold nothing for it.
  void read_restart(FILE* /*file*/) override {}

  void* extract(const char* name, int& rank) override {
    const std::string_view wanted = name;
    rank = wanted == "scale" ? 2 : 0;
    if (wanted == "scale") return static_cast<void*>(scale_);
    // On its own, the model stands for the short-range part of a k-space style. In a hybrid, a
    // Coulomb style does.
    return wanted == "cut_coul" && force->pair == this ? &cutoff_ : nullptr;
  }

 private:
  template <class Action>
  void reporting(const Action& action) {
    const auto message = [](const std::exception& cause) {
      return std::string("pair_style deepwell: ") + cause.what();
    };
    try {
      action();
    } catch (const Refusal& refusal) {
      error->all(FLERR, message(refusal));
    } catch (const Failure& failure) {
      error->one(FLERR, message(failure));
    }
  }

  void load(Settings settings) {
    units_ = units_of(update->unit_style);
    std::vector<Potential> potentials;
    potentials.reserve(settings.models.size());
    for (const std::string& path : settings.models) {
      potentials.emplace_back(path, settings, units_);
    }
    committee_.reset();
    settings_ = std::move(settings);
    potentials_ = std::move(potentials);
    cutoff_ = 0;
    for (const Potential& potential : potentials_) {
      cutoff_ = std::max(cutoff_, potential.info().cutoff * units_.angstrom);
    }
  }

  bool any_model(bool deepwell_info::* property) const {
    return std::ranges::any_of(
        potentials_, [&](const Potential& potential) { return potential.info().*property; });
  }

  void name_types(std::span<char* const> words) {
    if (words.size() < 2 || words[0] != std::string_view("*") ||
        words[1] != std::string_view("*")) {
      throw Refusal("pair_coeff must start with * *");
    }
    given_names_.assign(words.begin() + 2, words.end());
    map_types();

    const int size = atom->ntypes + 1;
    if (allocated == 0) {
      memory->create(setflag, size, size, "pair:setflag");
      memory->create(cutsq, size, size, "pair:cutsq");
      memory->create(scale_, size, size, "pair:scale");
      allocated = 1;
    }
    for (int first = 1; first < size; ++first) {
      for (int second = 1; second < size; ++second) {
        // A hybrid gives the other pairs to other styles. Without one, they do not interact.
        setflag[first][second] =
            static_cast<int>((counts_[first] && counts_[second]) || force->pair == this);
        scale_[first][second] = 1;
      }
    }
  }

  /// Also for a new pair_style under an earlier pair_coeff.
  void map_types() {
    std::vector<std::string> names =
        given_names_.empty() ? potentials_[0].type_names() : given_names_;
    if (std::ssize(names) < atom->ntypes) {
      throw Refusal(
          "there are {} atom types, but {} names {}. Name each in pair_coeff, or give NULL",
          atom->ntypes, given_names_.empty() ? potentials_[0].path() : "pair_coeff", names.size());
    }
    names.resize(atom->ntypes);
    for (Potential& potential : potentials_) potential.map_types(names);

    counts_.assign(1, false);
    std::string listed;
    for (const std::string& name : names) {
      listed += fmt::format("{} {} = {}", listed.empty() ? "" : ",", counts_.size(), name);
      counts_.push_back(name != kNull);
    }
    if (std::ranges::count(counts_, true) == 0) throw Refusal("every type is NULL");
    if (std::exchange(names_, names) != names && comm->me == 0) {
      LAMMPS_NS::utils::logmesg(
          lmp, fmt::format("Deepwell {}: atom types{}\n", deepwell_version(), listed));
    }
  }

  void check_masses() const {
    for (int type = 1; atom->mass != nullptr && type <= atom->ntypes; ++type) {
      if (atom->mass_setflag[type] == 0) continue;
      const char* rival = potentials_[0].rival_element(type, atom->mass[type]);
      if (rival == nullptr) continue;
      throw Refusal(
          "atom type {} is {} by its position in the model, but has the mass of {}, {}. Name the "
          "types, as in pair_coeff * * {} ...",
          type, names_[type - 1], rival, atom->mass[type], type == 1 ? rival : names_[0]);
    }
  }

  void prepare_run() {
    if (allocated == 0) throw Refusal("pair_coeff is missing");
    if (force->newton_pair == 0) throw Refusal("newton pair must be on");
    map_types();
    if (given_names_.empty()) check_masses();
    parameters_.emplace(lmp, settings_, potentials_);
    if (!committee_ && potentials_.size() > 1 && settings_.out_freq > 0) {
      committee_.emplace(lmp, *this, settings_);
    }
    check(deepwell_set_threads(comm->nthreads));
    neighbor->add_request(this, LAMMPS_NS::NeighConst::REQ_FULL);
  }

  /// What fix adapt has set.
  double scale() const {
    std::optional<double> common;
    for (int first = 1; first <= atom->ntypes; ++first) {
      for (int second = first; second <= atom->ntypes; ++second) {
        if (!counts_[first] || !counts_[second]) continue;
        if (common.value_or(scale_[first][second]) != scale_[first][second]) {
          throw Refusal("scale must be the same for all pairs of types");
        }
        common = scale_[first][second];
      }
    }
    return common.value_or(1);
  }

  void evaluate() {
    deepwell_domain domain = atoms_.domain(units_, any_model(&deepwell_info::passes_messages));
    parameters_->supply(domain.atoms);
    if (any_model(&deepwell_info::depends_on_first_type)) {
      domain.first_type = atoms_.first_type(counts_);
    }
    const Share& share = potentials_[0].evaluate(domain, vflag_atom != 0 || cvflag_atom != 0);
    tally(share, scale());

    if (!committee_ || !committee_->is_due()) return;
    committee_->add(share);
    for (Potential& other : std::span(potentials_).subspan(1)) {
      committee_->add(other.evaluate(domain, /*atom_virials=*/false));
    }
    committee_->report(counts_);
  }

  void tally(const Share& share, double scale) {
    for (std::size_t at = 0; at < share.forces.size(); ++at)
      atom->f[0][at] += scale * share.forces[at];
    if (eflag_global != 0) eng_vdwl += scale * share.energy;
    if (vflag_global != 0) add_symmetric(share.virial.data(), scale, virial);
    for (std::size_t own = 0; eflag_atom != 0 && own < share.atom_energies.size(); ++own) {
      eatom[own] += scale * share.atom_energies[own];
    }
    for (std::size_t index = 0; index < share.atom_virials.size() / 9; ++index) {
      const double* nine = &share.atom_virials[9 * index];
      if (vflag_atom != 0) add_symmetric(nine, scale, vatom[index]);
      for (int at = 0; cvflag_atom != 0 && at < 9; ++at) {
        cvatom[index][at] += scale * nine[kComponents[at]];
      }
    }
  }

  Settings settings_;
  Units units_{};
  std::vector<Potential> potentials_;  // The first one drives the dynamics.
  double cutoff_ = 0;

  std::vector<std::string> given_names_;  // By pair_coeff.
  std::vector<std::string> names_;        // [type - 1]
  std::vector<bool> counts_;              // [type]: whether the models see it.
  double** scale_ = nullptr;              // [type, type]

  LocalAtoms atoms_;
  std::optional<Parameters> parameters_;
  std::optional<Committee> committee_;
};

}  // namespace
}  // namespace deepwell::lammps

extern "C" LAMMPS_NS::Pair* deepwell_new_pair(LAMMPS_NS::LAMMPS* lammps) {
  return new deepwell::lammps::PairStyle(lammps);
}

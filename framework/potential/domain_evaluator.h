#pragma once

#include <optional>

#include "deepwell/atoms/domain.h"
#include "deepwell/graph/host_map.h"
#include "deepwell/potential/evaluator.h"

namespace deepwell {

/// Whether an atom's output depends on more of its neighbours than their types and places.
bool passes_messages(const Model& model);

/// For a program that has been traced on `batch`: enough centres to make its products efficient,
/// and few enough for the last-level cache or for a GPU's memory.
std::int64_t centres_at_a_time(const Batch& batch, const TabulatingProgram& program,
                               const Backend& backend);

/// A compiled potential for the domains of an MD program. It must not outlive the model.
///
/// No model knows of ghosts. Wherever its graph reads a neighbour's row, this puts an exchange of
/// rows before that, and the exchange of their gradients follows by differentiation.
class DomainEvaluator {
 public:
  /// Throws unless the model predicts an energy, and has no spin.
  explicit DomainEvaluator(const Model& model, Tables tables = Tables::when_faster,
                           const Backend& backend = default_backend());
  DomainEvaluator(const DomainEvaluator&) = delete;
  DomainEvaluator& operator=(const DomainEvaluator&) = delete;
  ~DomainEvaluator();

  /// A domain's share of the whole.
  struct Share {
    double energy = 0;                  // eV
    std::array<double, 9> virial{};     // eV
    std::vector<double> atom_energies;  // [own atom], eV
    /// The caller adds the rows of ghosts to those of their owners.
    std::vector<double> forces;        // [atom, 3], eV/Å
    std::vector<double> atom_virials;  // [atom, 9], eV. Empty unless asked for.
  };

  /// The result lasts until the next call. If the domain communicates, all processes must call this
  /// together, with the same `atom_virials`.
  const Share& operator()(const Domain& domain, bool atom_virials = false);

 private:
  struct Compiled;

  Compiled& compiled(bool exchanges, bool atom_virials);
  void check_types() const;
  void find_originals();
  void gather_centres(std::span<const std::int32_t> centres);
  void number_sites(const Batch& batch, Feeds& feeds);
  void evaluate(Compiled& compiled, std::span<const std::int32_t> centres);
  void add_results(std::span<const std::int32_t> own);

  const Model& model_;
  const Backend& backend_;
  Tables tables_;
  bool passes_messages_;
  HostMap exchange_;
  std::array<std::unique_ptr<Compiled>, 4> compiled_;

  const Domain* domain_ = nullptr;
  DomainSearch search_;
  std::vector<std::int32_t> centres_;    // The own atoms that are present.
  std::vector<std::int32_t> originals_;  // See Surroundings.
  std::vector<std::int32_t> sites_;      // [site past the centres], its position in the domain.
  std::vector<std::int32_t> site_of_;    // [atom], the reverse while they are numbered, or -1.
  Frame frame_;                          // The centres in hand.
  std::vector<Array> results_;
  Share share_;
};

}  // namespace deepwell

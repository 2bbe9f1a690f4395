#pragma once

#include "deepwell/potential/atomic/atomic_model.h"
#include "deepwell/potential/atomic/pair_spline.h"

namespace deepwell {

/// Where a table of pair energies comes from. A new model takes its numbers from the file, and a
/// saved one from its state, for which the settings give only the size.
struct TableSource {
  std::optional<std::string> file;
  std::optional<std::int64_t> pieces;
  std::optional<PairSpline> spline;

  void declare(Options& options, std::string_view key);
  void load(TableReader read, double cutoff);
};

/// An atom's energy is half of those of the pairs that it is in.
struct PairTableSettings : AtomicSettings {
  TableSource table;
  Reach reach{.slots = Reach::Slots::shared, .rcut_smth = std::nullopt};

  void declare(Options& options) override;
  void load_tables(TableReader read) override { table.load(read, reach.rcut); }
  std::vector<Reach*> reaches() override { return {&reach}; }
  std::vector<ModelInput> inputs() const override { return {}; }
  const FittingSettings* head() const override { return nullptr; }
  std::unique_ptr<AtomicModel> build(const Types& types) const override;
};

}  // namespace deepwell

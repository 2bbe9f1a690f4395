#pragma once

#include "deepwell/potential/atomic/atomic_model.h"

namespace deepwell {

/// Spins as virtual atoms. Each atom has one, of a further type, displaced along its spin. Those of
/// types without spin are placeholders, which nothing sees.
struct SpinSettings {
  std::variant<std::vector<bool>, Integers, std::vector<std::string>> use_spin;
  std::optional<std::variant<double, std::vector<double>>> virtual_scale;

  void declare(Options& options);
  /// Gives use_spin and virtual_scale one entry for each type, and fits the descriptor to the
  /// virtual atoms. A second call changes nothing.
  void settle(const std::vector<std::string>& type_map, Choice<DescriptorSettings>& descriptor,
              Options& options);
  /// [type], once settled: Å for each unit of spin. It is 0 just for the types without spin.
  const std::vector<double>& scales() const;
};

/// Runs `backbone`, which is built for with_virtual_types(), on real and virtual atoms. The virtual
/// ones have no output of their own.
std::unique_ptr<AtomicModel> with_spin(std::unique_ptr<AtomicModel> backbone,
                                       std::vector<double> scales);

}  // namespace deepwell

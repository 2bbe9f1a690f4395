#pragma once

#include "deepwell/formats/deepmd/part.h"

namespace deepwell::deepmd {

/// How one registered kind of model, descriptor or head corresponds to DeePMD-kit's.
struct Kind {
  /// Our "type".
  const char* name;
  /// What DeePMD-kit's trees call it. The first is the one that is written.
  std::vector<std::string> tree_types;
  /// Our settings, but for "type", from the part of a tree.
  Json (*settings)(const Json& tree);
  /// See part.h. `settings` are ours, with every default filled in.
  void (*describe)(const Part& part, const Json& settings);
};

/// The kinds of one thing.
class Kinds {
 public:
  Kinds(std::initializer_list<Kind> kinds) : kinds_(kinds) {}

  /// These choose the kind by "type".
  Json settings(const Json& tree) const;
  void describe(const Part& part, const Json& settings) const;

 private:
  std::vector<Kind> kinds_;
};

/// Their parts are the root of the state dict, the descriptor and the fitting.
const Kinds& model_kinds();
const Kinds& descriptor_kinds();
const Kinds& fitting_kinds();

// models.cpp
Kind standard_model_kind();
/// What every model has, whatever its kind.
Json model_settings(const Json& tree);
/// Returns the part for the rest: PyTorch's atomic model.
Part describe_model(const Part& part, const Json& settings);

// combinations.cpp
Kind pair_table_kind();
Kind linear_model_kind();
/// A standard model with use_srtab.
Json short_range_settings(const Json& tree);
void describe_short_range(const Part& root, const Json& settings);

// dpa4.cpp
Kind dpa4_model_kind();
Kind dpa4_kind();
Kind gated_fitting_kind();

// typed.cpp
Kind se_e2_a_kind();
Kind se_e2_r_kind();
Kind se_e3_kind();

// kinds/embedded.cpp
Kind se_e3_tebd_kind();
Kind dpa1_kind();
Kind se_atten_v2_kind();

// kinds/message_passing.cpp
Kind dpa2_kind();
Kind dpa3_kind();

// kinds/hybrid.cpp
Kind hybrid_kind();

// fittings.cpp
Kind energy_fitting_kind();
Kind dipole_fitting_kind();
Kind polar_fitting_kind();
Kind dos_fitting_kind();
Kind property_fitting_kind();
/// What every head has: all but its "nets".
Json fitting_settings(const Json& tree);
void describe_fitting_inputs(const Part& part, const Json& settings, std::int64_t input_width);
/// The same, and the "nets" of a NetworkFitting.
void describe_network_fitting(const Part& part, const Json& settings);

}  // namespace deepwell::deepmd

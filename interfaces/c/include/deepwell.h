// Deepwell's C interface: load a model, and evaluate frames or the domains of an MD program.
//
// Lengths are in Å and energies in eV. Arrays are row-major, belong to the caller, and are not kept
// after a call. Start each struct from zeros, and fill in what is needed.
//
// Any number of threads may call these functions at once, also on the same model.

#ifndef DEEPWELL_H
#define DEEPWELL_H

#include <stdbool.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// NOLINTBEGIN(modernize-use-using, performance-enum-size, readability-identifier-naming): it is C.

/// After a failure, deepwell_last_error() tells why, and the results are undefined.
typedef enum { DEEPWELL_OK = 0, DEEPWELL_FAILED = 1 } deepwell_status;

/// The message of this thread's last failure. It lasts until its next one.
const char* deepwell_last_error(void);

/// "0.1.0", for example.
const char* deepwell_version(void);

/// How many threads an evaluation uses, in the whole process. At first, as many as it has cores.
/// While one evaluation has them, each other one runs on its caller's thread alone.
deepwell_status deepwell_set_threads(int32_t count);

// Models

typedef struct deepwell_model deepwell_model;

/// Reads a model or a checkpoint, in any format. `head` chooses one of a multi-task model. `device`
/// is "cpu", "cuda", "cuda:N" or "auto": what DEEPWELL_DEVICE names, or else the CPU. Both may be
/// null.
deepwell_status deepwell_load(const char* path, const char* head, const char* device,
                              deepwell_model** model);

/// No other call may be using the model. It may be null.
void deepwell_free(deepwell_model* model);

typedef struct {
  const char* name;  ///< Null if the model only numbers its types.
  double mass;       ///< In daltons. 0 if the name is not an element's.
  bool contributes;  ///< Whether its atoms add to the output.
  bool has_spin;
} deepwell_type;

typedef struct {
  double cutoff;
  int32_t type_count;
  const deepwell_type* types;

  const char* kind;      ///< "ener", "dipole", "polar", "dos" or "property".
  const char* label;     ///< What the output is called in data sets.
  int32_t output_width;  ///< 1 for an energy.
  bool intensive;        ///< Whether a frame's output is the mean over its atoms, and not the sum.
  int32_t descriptor_width;  ///< 0 if the model has no single descriptor.

  /// Of the inputs in deepwell_frame. 0 if the model does not read one.
  int32_t fparam_width, aparam_width, charge_spin_width, spin_width;
  bool has_default_fparam, has_default_charge_spin;

  /// These two matter for a deepwell_domain.
  bool passes_messages, depends_on_first_type;

  const char* settings;  ///< The `model` section of its input, as JSON.
  const char* device;    ///< "cpu (AVX2)" or "cuda:0 (NVIDIA H100)", for example.
} deepwell_info;

/// It lasts as long as the model.
const deepwell_info* deepwell_describe(const deepwell_model* model);

// Frames

typedef struct {
  int32_t atom_count;
  const double* positions;  ///< [atom, 3], not necessarily inside the cell.
  /// [atom]. An atom of a negative type counts as absent, and its results are zero.
  const int32_t* types;
  double cell[9];    ///< One lattice vector after another.
  bool periodic[3];  ///< Along each of them. The others may be zero.

  /// Each may be null if the model does not read it, or has a default.
  const double* fparam;       ///< [fparam_width]
  const double* aparam;       ///< [atom, aparam_width]
  const double* charge_spin;  ///< [2], the total charge and the spin multiplicity.
  const double* spin;         ///< [atom, 3]
} deepwell_frame;

/// Where to write. Null means not wanted. Asking for what the model does not predict is an error.
typedef struct {
  double* output;        ///< [output_width]: for a potential, the energy.
  double* atom_outputs;  ///< [atom, output_width]
  double* forces;        ///< [atom, 3]
  /// [9]: xx xy xz yx ... zz, with the force's component first. Stress is -virial / volume.
  double* virial;
  double* atom_virials;     ///< [atom, 9]
  double* magnetic_forces;  ///< [atom, 3]
  double* descriptors;      ///< [atom, descriptor_width]
} deepwell_result;

/// Evaluates `count` frames, which may differ in everything. Small ones are faster together.
deepwell_status deepwell_evaluate(deepwell_model* model, int32_t count,
                                  const deepwell_frame* frames, const deepwell_result* results);

// Domains

/// Changes [atom, width] numbers in place, and returns 0 unless it fails.
typedef int (*deepwell_communicate)(void* context, double* rows, int32_t width);

/// The part of a system that one process of an MD program holds.
typedef struct {
  /// Its own atoms, and then ghosts: copies of all that lie within the cutoff of an own one. It has
  /// no periodic cell, and `aparam` covers the own atoms alone.
  deepwell_frame atoms;
  int32_t own_count;

  /// [own atom]: a full list, which may hold more than the atoms within the cutoff. If these are
  /// null, the neighbours are searched for.
  const int32_t* neighbor_counts;
  const int32_t* const* neighbors;
  int32_t neighbor_mask;  ///< The bits of an entry that hold the atom. 0 means all.

  /// A model that passes messages needs one of two things. If each ghost is an image of an own
  /// atom, `owners` names it: [ghost].
  const int32_t* owners;
  /// Otherwise `to_ghosts` copies the row of each own atom to its ghosts, wherever they are, and
  /// `to_owners` adds the rows of all ghosts to their owners'. Every process, with atoms or not,
  /// must then evaluate at the same time, and all or none must ask for `atom_virials`.
  deepwell_communicate to_ghosts, to_owners;
  void* context;

  /// If the model depends on it, the type of the first atom of the whole system.
  int32_t first_type;
} deepwell_domain;

/// A domain's share of a potential's results. `atom_outputs` covers the own atoms. `forces` and
/// `atom_virials` cover the ghosts too, whose rows the caller adds to their owners'.
deepwell_status deepwell_evaluate_domain(deepwell_model* model, const deepwell_domain* domain,
                                         const deepwell_result* result);

// Committees

/// How far several potentials disagree: the columns of model_devi.out. Virials are per atom.
typedef struct {
  double max_virial, min_virial, average_virial, max_force, min_force, average_force;
} deepwell_deviation;

/// Where a level is not null, a deviation is divided by the size of the mean plus that level.
typedef struct {
  const double *force, *virial;
} deepwell_levels;

/// Evaluates a frame with each of the models, which must have the same types. `atom_deviations`,
/// [atom], may be null.
deepwell_status deepwell_evaluate_committee(int32_t model_count, deepwell_model* const* models,
                                            const deepwell_frame* frame, deepwell_levels levels,
                                            deepwell_deviation* deviation, double* atom_deviations);

/// Its two steps, for a system in domains. The first takes whole forces, [model, atom, 3], on any
/// of the atoms. The second takes the deviations of all atoms, and whole virials, [model, 9].
deepwell_status deepwell_compare_forces(int32_t model_count, int32_t atom_count,
                                        const double* forces, deepwell_levels levels,
                                        double* atom_deviations);
deepwell_status deepwell_summarise(int32_t model_count, int32_t atom_count,
                                   const double* atom_deviations, const double* virials,
                                   deepwell_levels levels, deepwell_deviation* deviation);

/// The lines of model_devi.out, or null after a failure. `atom_count` further columns follow the
/// first seven. The text lasts until this thread calls either function again.
const char* deepwell_deviation_header(bool atomic);
const char* deepwell_deviation_row(int64_t step, const deepwell_deviation* deviation,
                                   int32_t atom_count, const double* atom_deviations);

// NOLINTEND(modernize-use-using, performance-enum-size, readability-identifier-naming)

#ifdef __cplusplus
}
#endif

#endif

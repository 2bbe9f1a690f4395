// What LAMMPS loads. It uses only LAMMPS's C interface, which every release has, and so can tell a
// mismatch before it loads the pair style, which fits one release alone.

#include <dlfcn.h>
#include <library.h>
#include <lmptype.h>

#include <cstdio>
#include <initializer_list>

namespace {

/// LAMMPS's lammpsplugin_t, whose header is not among those that it installs.
struct Registration {
  const char* version;
  const char* style;
  const char* name;
  const char* info;
  const char* author;
  void* create;
  void* handle;
};

using Register = void (*)(Registration*, void* lammps);

bool fits(void* lammps, bool reports) {
  const int release = lammps_version(lammps);
  const int id_bytes = lammps_extract_setting(lammps, "tagint");
  const int step_bytes = lammps_extract_setting(lammps, "bigint");
  if (release == DEEPWELL_LAMMPS_RELEASE && id_bytes == sizeof(LAMMPS_NS::tagint) &&
      step_bytes == sizeof(LAMMPS_NS::bigint)) {
    return true;
  }
  if (reports) {
    std::fprintf(stderr,
                 "Deepwell's plugin is not loaded: it was built for LAMMPS %d, with %zu-byte atom "
                 "IDs and %zu-byte steps, but this is LAMMPS %d, with %d and %d. Build it again, "
                 "with DEEPWELL_LAMMPS set to this LAMMPS.\n",
                 DEEPWELL_LAMMPS_RELEASE, sizeof(LAMMPS_NS::tagint), sizeof(LAMMPS_NS::bigint),
                 release, id_bytes, step_bytes);
  }
  return false;
}

/// Locally, so that the libraries behind it stay out of the way of other plugins. If TensorFlow has
/// given its protobuf to the whole process, ours must be bound to itself.
void* load_pair_module() {
  const bool has_protobuf =
      dlsym(RTLD_DEFAULT, "_ZN6google8protobuf8internal26fixed_address_empty_stringE") != nullptr;
  return dlopen(DEEPWELL_PAIR_MODULE, RTLD_NOW | RTLD_LOCAL | (has_protobuf ? RTLD_DEEPBIND : 0));
}

}  // namespace

extern "C" void lammpsplugin_init(void* lammps, void* handle, void* register_style) {
  if (!fits(lammps, /*reports=*/lammps_extract_setting(lammps, "world_rank") <= 0)) return;

  void* module = load_pair_module();
  void* create = module == nullptr ? nullptr : dlsym(module, "deepwell_new_pair");
  if (create == nullptr) {
    std::fprintf(stderr, "Deepwell's plugin is not loaded: %s\n", dlerror());
    return;
  }
  for (const char* name : {"deepwell", "deepmd"}) {
    Registration registration{.style = "pair",
                              .name = name,
                              .info = name,
                              .author = "Deepwell",
                              .create = create,
                              .handle = handle};
    reinterpret_cast<Register>(register_style)(&registration, lammps);
  }
}

#include "deepwell/potential/atomic/atomic_model.h"

#include "deepwell/potential/atomic/standard.h"

namespace deepwell {

Registry<AtomicSettings>& AtomicSettings::registry() {
  static auto registry = Registry<AtomicSettings>().add<StandardSettings>("standard");
  return registry;
}

}  // namespace deepwell

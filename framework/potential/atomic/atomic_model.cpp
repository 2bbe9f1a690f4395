#include "deepwell/potential/atomic/atomic_model.h"

#include "deepwell/potential/atomic/dpa4.h"
#include "deepwell/potential/atomic/frozen.h"
#include "deepwell/potential/atomic/linear.h"
#include "deepwell/potential/atomic/pair_table.h"
#include "deepwell/potential/atomic/standard.h"

namespace deepwell {

Registry<AtomicSettings>& AtomicSettings::registry() {
  static auto registry = Registry<AtomicSettings>()
                             .add<StandardSettings>("standard")
                             .add<Dpa4ModelSettings>("dpa4|DPA4|SeZM|sezm")
                             .add<FrozenSettings>("frozen")
                             .add<LinearSettings>("linear_ener")
                             .add<PairTableSettings>("pairtab");
  return registry;
}

}  // namespace deepwell

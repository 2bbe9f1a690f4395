#pragma once

#include "deepwell/potential/atomic/standard.h"

namespace deepwell {

/// A standard model whose parts are DPA-4's unless the input names others.
struct Dpa4ModelSettings final : StandardSettings {
  Dpa4ModelSettings() {
    descriptor = Choice<DescriptorSettings>("dpa4");
    fitting_net = Choice<FittingSettings>("dpa4_ener");
  }
};

}  // namespace deepwell

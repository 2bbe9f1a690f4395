#include "deepwell/potential/descriptor/descriptor.h"

#include "deepwell/potential/descriptor/se_e2_a.h"

namespace deepwell {

Registry<DescriptorSettings>& DescriptorSettings::registry() {
  static auto registry = Registry<DescriptorSettings>().add<SeE2ASettings>("se_e2_a|se_a");
  return registry;
}

}  // namespace deepwell

#include "deepwell/potential/descriptor/descriptor.h"

#include <algorithm>

#include "deepwell/potential/descriptor/dpa1.h"
#include "deepwell/potential/descriptor/dpa2.h"
#include "deepwell/potential/descriptor/dpa3.h"
#include "deepwell/potential/descriptor/dpa4/settings.h"
#include "deepwell/potential/descriptor/hybrid.h"
#include "deepwell/potential/descriptor/three_body.h"
#include "deepwell/potential/descriptor/typed.h"

namespace deepwell {

bool DescriptorSettings::mixes_types() {
  return std::ranges::any_of(
      reaches(), [](const Reach* reach) { return reach->slots != Reach::Slots::by_type; });
}

std::unique_ptr<Descriptor> DescriptorSettings::build_with_types(const Types& /*types*/,
                                                                 std::int64_t /*width*/) const {
  throw Error("model.type_embedding is not implemented for this descriptor, which has its own");
}

Registry<DescriptorSettings>& DescriptorSettings::registry() {
  static auto registry = Registry<DescriptorSettings>()
                             .add<SeE2ASettings>("se_e2_a|se_a")
                             .add<SeAEbdV2Settings>("se_a_ebd_v2|se_a_tpe_v2")
                             .add<SeE2RSettings>("se_e2_r|se_r")
                             .add<SeE3Settings>("se_e3|se_t|se_at|se_a_3be")
                             .add<SeE3TebdSettings>("se_e3_tebd")
                             .add<Dpa1Settings>("se_atten|dpa1")
                             .add<SeAttenV2Settings>("se_atten_v2")
                             .add<Dpa2Settings>("dpa2")
                             .add<Dpa3Settings>("dpa3")
                             .add<Dpa4Settings>("dpa4|DPA4|SeZM|sezm")
                             .add<HybridSettings>("hybrid");
  return registry;
}

}  // namespace deepwell

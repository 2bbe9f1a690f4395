#pragma once

#include <string>

namespace deepwell {

std::string host_name();

}  // namespace deepwell

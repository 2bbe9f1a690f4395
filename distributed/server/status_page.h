#pragma once

#include "deepwell/base/files.h"
#include "deepwell/server/status.h"

namespace deepwell::server {

/// With at most about 500 lines of the learning curve in that file, if it exists.
std::string status_json(const Status& status, const Path& curve);

/// A page that shows it, and needs nothing from elsewhere.
std::string_view status_html();

}  // namespace deepwell::server

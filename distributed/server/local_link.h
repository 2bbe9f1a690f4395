#pragma once

#include "deepwell/server/gate.h"
#include "deepwell/server/link.h"

namespace deepwell::server {

/// For a worker in the server's own process: the same messages, past the kernel. It must not
/// outlive the gate or the hub.
std::unique_ptr<Link> connect_locally(Gate& gate, Hub& hub);

}  // namespace deepwell::server

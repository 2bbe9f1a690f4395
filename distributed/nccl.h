#pragma once

#include <memory>

#include "deepwell/runtime/backend.h"
#include "deepwell/train/exchange.h"

namespace deepwell {

/// An exchange that sends gradients and weights from GPU to GPU, and all else through `hosts`,
/// which must outlive it. Every process must call this. It is null unless there are several, and
/// each has a GPU of its own.
std::unique_ptr<Exchange> with_nccl(Exchange& hosts, const Backend& backend);

}  // namespace deepwell

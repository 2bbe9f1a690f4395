#pragma once

namespace deepwell {

/// Asks the training in this process to finish its step, save a checkpoint and return. Any thread
/// may call it, and so may a signal handler. Under MPI, one rank's request stops them all.
void request_stop() noexcept;

bool stop_requested() noexcept;

/// A request stands until this withdraws it, so its maker can tell why the training returned.
void withdraw_stop() noexcept;

}  // namespace deepwell

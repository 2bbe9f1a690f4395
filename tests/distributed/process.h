#pragma once

#include <future>

#include "cli/workspace.h"

namespace deepwell::testing {

/// Waits for `condition`, and returns false if it does not come in far longer than it should take.
bool eventually(FunctionRef<bool()> condition);

/// A program that runs beside the test, and is killed with the object.
class Process {
 public:
  /// `command` is one simple command, as for Workspace::run. It runs in `folder`, which is made.
  Process(const Workspace& workspace, const std::string& command, const Path& folder = ".");
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  int id() const { return id_; }
  void signal(int number) const;
  std::string log() const;

  /// These fail the test, with the log, if the wait is in vain.
  void await(std::string_view words) const;
  Finished finish();
  Finished succeed();
  /// Of the server in it, once that is serving.
  int port() const;

 private:
  bool has_ended() const;

  ScratchFolder files_;
  std::shared_future<Finished> end_;
  int id_ = 0;
};

/// A workspace for runs with a parameter server.
class ServerWorkspace : public Workspace {
 public:
  /// As write_input(), with that strategy and more keys for training.distributed.
  void write_served(const Path& name, std::string_view distributed,
                    std::string_view patch = "{}") const;

  Process serve(const std::string& flags = "") const {
    return {*this, "deepwell serve input.json --listen 127.0.0.1:0 " + flags};
  }
  /// In a folder with no input and no data.
  Process join(int port, const std::string& flags = "", const std::string& launcher = "") const {
    return {
        *this,
        fmt::format("{} deepwell train --threads 1 --join 127.0.0.1:{} {}", launcher, port, flags),
        "elsewhere"};
  }

  /// status.json, from a server without credentials.
  Json status(int port) const;
};

}  // namespace deepwell::testing

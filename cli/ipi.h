#pragma once

#include "deepwell/cli/commands.h"

namespace deepwell::cli {

/// What is empty here may come from `config`, a file of dp_ipi.
struct IpiArguments {
  std::string config;
  ModelSource model;
  std::string atoms;
  std::string unix_name;
  std::string socket_prefix = "/tmp/ipi_";
  std::string host;
  std::optional<std::int64_t> port;
  double wait = 30;  // Seconds
};

/// Serves energies, forces and virials to an i-PI server, until that ends.
void ipi(const IpiArguments& arguments);

}  // namespace deepwell::cli

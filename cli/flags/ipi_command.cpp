#include "deepwell/cli/flags/command_line.h"
#include "deepwell/cli/ipi.h"

namespace deepwell::cli {

void add_ipi_command(CommandLine& line) {
  const auto [command, ipi] = line.add("ipi", "Serve forces to i-PI", cli::ipi);
  command.add_option("CONFIG", ipi.config, "A JSON file of dp_ipi. Flags take precedence");
  command.add_option("-m,--model", ipi.model.path, kModelHelp);
  command.add_option("-c,--atoms", ipi.atoms, "An XYZ file that names the atoms, in i-PI's order");
  auto* name = command.add_option("-u,--unix", ipi.unix_name, "The address of a Unix socket");
  command.add_option("--sockets-prefix", ipi.socket_prefix, "What its path starts with");
  command.add_option("--host", ipi.host, "For TCP. Default: localhost")->excludes(name);
  command.add_option("-p,--port", ipi.port, "For TCP. Default: 31415")->excludes(name);
  command.add_option("--wait", ipi.wait, "How many seconds to wait for the server to start")
      ->check(CLI::NonNegativeNumber);
  add_choices(command, ipi.model);
}

}  // namespace deepwell::cli

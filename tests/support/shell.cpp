#include "support/shell.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <cstdlib>

namespace deepwell::testing {

int run_shell(const Path& folder, const std::string& command) {
  const std::string line = fmt::format("cd {} && bash -c {} </dev/null",
                                       shell_word(folder.string()), shell_word(command));
  const int status = std::system(line.c_str());  // NOLINT(bugprone-command-processor)
  return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}

std::string shell_word(const std::string& text) {
  std::string word = "'";
  for (const char letter : text)
    word += letter == '\'' ? std::string(R"('\'')") : std::string(1, letter);
  return word + "'";
}

}  // namespace deepwell::testing

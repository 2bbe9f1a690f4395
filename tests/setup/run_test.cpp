// ./run, in a copy of the repository's scripts where stand-ins replace the installer and the build.

#include <fmt/format.h>
#include <catch2/catch_test_macros.hpp>
#include <catch2/generators/catch_generators.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#include <cstdlib>
#include <filesystem>
#include <string>

#include "setup/file_server.h"
#include "support/files.h"
#include "support/shell.h"

namespace deepwell::testing {
namespace {

namespace fs = std::filesystem;
using Catch::Matchers::ContainsSubstring;

// Called as `create --yes --prefix FOLDER ...`. It and its tools report to $HOME/calls.
constexpr const char* installer = R"(#!/usr/bin/env bash
echo "${0##*/}" >>~/calls
echo "${*:5}" >~/request
echo "chatter"
mkdir -p "$4/bin"
cp ~/tools/* "$4/bin"
sleep "${INSTALL_SECONDS-0}"
exit "${INSTALL_STATUS-0}"
)";

// Called as `-S SOURCE -B FOLDER ...`.
constexpr const char* cmake = R"(#!/usr/bin/env bash
echo cmake >>~/calls
echo "chatter"
: >"$4/CMakeCache.txt" >"$4/build.ninja"
)";

// Called as `-n -C FOLDER TARGET` or `-j JOBS -C FOLDER TARGET`.
constexpr const char* ninja = R"(#!/usr/bin/env bash
if [[ $1 == -n ]]; then
  [[ ! -e $3/$4.built ]] || echo "ninja: no work to do."
  exit
fi
echo "ninja $5" >>~/calls
echo "chatter"
[[ -z ${BUILD_FAILS-} ]] || exit 1
mkdir -p "$4/bin"
cp ~/deepwell "$4/bin"
: >"$4/$5.built"
)";

constexpr const char* program = "#!/usr/bin/env bash\necho trained\n";
constexpr const char* ctest = "#!/usr/bin/env bash\necho \"$DEEPWELL_SHARED|$*\"\n";
constexpr const char* mpirun = "#!/usr/bin/env bash\necho \"${OMPI_MCA_btl-any}\"\n";

struct Outcome {
  int status;
  std::string output, errors;
};

/// A fresh clone in ~/clone, on a machine that has the basic tools and no package manager.
class Machine {
 public:
  Machine() {
    fs::create_directories(home / "clone");
    for (const char* name : {"run", "environment.yml", "scripts"})
      fs::copy(source_path(name), home / "clone" / name);
    add_program("tools/cmake", cmake);
    add_program("tools/ctest", ctest);
    add_program("tools/mpirun", mpirun);
    add_program("tools/ninja", ninja);
    add_program("deepwell", program);
    home.write("served", installer);
    home.write("calls", "");
    fs::create_directories(home / "bin");
    REQUIRE(run_shell(home.path(),
                      "ln -s $(type -P bash cat chmod cp curl dirname env flock mkdir mv nproc "
                      "realpath rm sed sha256sum sleep uname) bin") == 0);
  }

  void add_program(const Path& name, const char* text) const {
    fs::permissions(home.write(name, text), fs::perms::owner_all);
  }

  /// Runs a bash script from the home folder, with none of the caller's environment.
  Outcome shell(const std::string& script) const {
    home.write("script",
               "read -r DEEPWELL_MICROMAMBA_SHA256 _ < <(sha256sum served)\n"
               "export DEEPWELL_MICROMAMBA_SHA256\n" +
                   script);
    const int status = run_shell(
        home.path(),
        fmt::format(
            R"(env -i HOME="$PWD" PATH="$PWD/bin" DEEPWELL_MICROMAMBA_URL={} bash script >out 2>err)",
            server.url("micromamba")));
    return {status, read_file(home / "out"), read_file(home / "err")};
  }

  /// The stand-ins that have run since this was last asked.
  std::string calls() const {
    std::string text = read_file(home / "calls");
    home.write("calls", "");
    return text;
  }

  ScratchFolder home;
  FileServer server{"micromamba", installer};
};

constexpr const char* full_setup = "micromamba\ncmake\nninja deepwell\n";

TEST_CASE_METHOD(Machine, "a download with the right sum is used, and only once") {
  const Outcome first = shell("clone/run deepwell");
  CAPTURE(first.errors);
  CHECK(first.status == 0);
  CHECK(first.output == "trained\n");
  CHECK(calls() == full_setup);

  const Outcome second = shell("clone/run deepwell");
  CHECK(second.output == "trained\n");
  CHECK(second.errors.empty());
  CHECK(calls().empty());

  CHECK(shell("rm -r clone/.env; clone/run deepwell").status == 0);
  CHECK(server.requests() == 1);
}

TEST_CASE_METHOD(Machine, "a download that is wrong or missing leaves nothing to run") {
  std::string setting, message = "SHA-256";
  SECTION("another sum") { setting = "DEEPWELL_MICROMAMBA_SHA256=" + std::string(64, '0'); }
  SECTION("the pinned sum") { setting = "DEEPWELL_MICROMAMBA_SHA256="; }
  SECTION("no such file") {
    setting = "DEEPWELL_MICROMAMBA_URL=" + server.url("absent");
    message = "could not download";
  }
  const Outcome outcome = shell(setting + " clone/run deepwell");
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.errors, ContainsSubstring(message));
  CHECK(server.requests() == 1);
  CHECK(calls().empty());
  CHECK(shell("echo clone/.cache/*").output == "clone/.cache/lock\n");
  CHECK_FALSE(fs::exists(home / "clone/.env"));
}

TEST_CASE_METHOD(Machine, "a platform without a pinned sum is told what to install") {
  fs::remove(home / "bin/uname");
  add_program("bin/uname", "#!/usr/bin/env bash\necho Linux riscv64\n");
  const Outcome outcome = shell("DEEPWELL_MICROMAMBA_SHA256= clone/run deepwell");
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.errors, ContainsSubstring("no micromamba is pinned for Linux riscv64"));
  CHECK(server.requests() == 0);
}

TEST_CASE_METHOD(Machine, "an installer on PATH spares the download") {
  const std::string name = GENERATE("micromamba", "mamba", "conda");
  add_program("bin/" + name, installer);
  CHECK(shell("clone/run deepwell").status == 0);
  CHECK(calls() == name + "\ncmake\nninja deepwell\n");
  CHECK(server.requests() == 0);
}

TEST_CASE_METHOD(Machine,
                 "the installer is asked for the listed packages, from conda-forge alone") {
  home.write("clone/environment.yml",
             "channels:\n  - nodefaults\ndependencies:\n  # Tools\n  - a=1 # Why\n  - b=2=c_*\n");
  CHECK(shell("clone/run deepwell").status == 0);
  CHECK(read_file(home / "request") == "--override-channels --channel conda-forge a=1 b=2=c_*\n");
}

TEST_CASE_METHOD(Machine, "a command keeps its directory, arguments, input and exit status") {
  const Outcome outcome = shell(R"(mkdir "my job"; cd "my job"
    echo input | ../clone/run bash -c 'cat; echo "${PWD##*/}|$1|$2|$#"; exit 7' - "a b" "")");
  CHECK(outcome.output == "input\nmy job|a b||2\n");
  CHECK(outcome.status == 7);
}

TEST_CASE_METHOD(Machine, "an unfinished install is done again") {
  CHECK(shell("INSTALL_STATUS=1 clone/run deepwell").status == 1);
  CHECK(calls() == "micromamba\n");
  CHECK(shell("clone/run deepwell").status == 0);
  CHECK(calls() == full_setup);
}

TEST_CASE_METHOD(Machine, "a failed build does not run the old program") {
  shell("clone/run deepwell; rm clone/build/deepwell.built");
  const Outcome outcome = shell("BUILD_FAILS=1 clone/run deepwell");
  CHECK(outcome.status != 0);
  CHECK(outcome.output.empty());
}

TEST_CASE_METHOD(Machine, "new pins or a moved clone renew the environment and the build") {
  const std::string script = GENERATE("echo '  - zlib=1.3' >>clone/environment.yml; clone/run",
                                      "mv clone moved; moved/run");
  shell("clone/run deepwell");
  REQUIRE(calls() == full_setup);
  CHECK(shell(script + " deepwell").status == 0);
  CHECK(calls() == full_setup);
}

TEST_CASE_METHOD(Machine, "simultaneous calls set up once") {
  const Outcome outcome =
      shell("export INSTALL_SECONDS=0.3; clone/run deepwell & clone/run deepwell; wait");
  CHECK(outcome.output == "trained\ntrained\n");
  CHECK(calls() == full_setup);
}

TEST_CASE_METHOD(Machine, "the lock is free while the command runs") {
  CHECK(shell("clone/run flock --nonblock clone/.cache/lock deepwell").output == "trained\n");
}

TEST_CASE_METHOD(Machine, "the user's own build folder or .env file is not touched") {
  const Path file = home.write(GENERATE("clone/build/CMakeCache.txt", "clone/.env"), "mine");
  CHECK(shell("clone/run deepwell").status == 1);
  CHECK(read_file(file) == "mine");
  CHECK(calls().empty());
}

TEST_CASE_METHOD(Machine, "a clone in a path with a space is refused before any work") {
  const Outcome outcome = shell("mv clone 'my clone'; 'my clone/run' deepwell");
  CHECK(outcome.status == 1);
  CHECK_THAT(outcome.errors, ContainsSubstring("without spaces"));
  CHECK(server.requests() == 0);
}

TEST_CASE_METHOD(Machine, "no command prints the usage and installs nothing") {
  const Outcome outcome = shell("clone/run");
  CHECK(outcome.status == 2);
  CHECK_THAT(outcome.errors, ContainsSubstring("Usage: ./run COMMAND"));
  CHECK(calls().empty());
}

TEST_CASE_METHOD(Machine, "tests builds everything and resolves DEEPWELL_SHARED") {
  const Outcome outcome = shell("DEEPWELL_SHARED=data clone/run tests -L base");
  CHECK(outcome.output.starts_with((fs::canonical(home.path()) / "data|").string()));
  CHECK(outcome.output.ends_with(" -L base\n"));
  CHECK(calls() == "micromamba\ncmake\nninja all\n");
}

TEST_CASE_METHOD(Machine, "MPI keeps to shared memory only when no other host can take part") {
  const auto transports = [&](const std::string& script) { return shell(script).output; };
  const std::string rank = "OMPI_COMM_WORLD_SIZE=4 OMPI_COMM_WORLD_LOCAL_SIZE=";
  CHECK(transports("clone/run mpirun -n 2 deepwell") == "self,sm\n");
  CHECK(transports(rank + "4 clone/run mpirun") == "self,sm\n");
  CHECK(transports(rank + "2 clone/run mpirun") == "any\n");
  CHECK(transports("clone/run mpirun -n 2 --hostfile nodes deepwell") == "any\n");
  CHECK(transports("clone/run mpirun -H a,b deepwell") == "any\n");
  CHECK(transports("SLURM_JOB_ID=1 clone/run mpirun -n 2 deepwell") == "any\n");
  CHECK(transports("clone/run bash -c mpirun") == "any\n");
  CHECK(transports("OMPI_MCA_btl=tcp clone/run mpirun -n 2 deepwell") == "tcp\n");
}

}  // namespace
}  // namespace deepwell::testing

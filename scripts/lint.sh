#!/usr/bin/env bash
# Runs every formatter and static analyser over the tracked files, and fails if any of them objects.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
source "$root/scripts/setup.sh"
source "$root/scripts/web.sh"
cd "$root"

locked install_environment "$root/.ci/environment.yml" "$cache/lint"
locked configure "$root/build" # Brings compile_commands.json up to date.
locked build_web
use_web_tools
PATH=$cache/lint/bin:$PATH

failed=()

# check NAME COMMAND...
check() {
  say "$1"
  "${@:2}" || failed+=("$1")
}

# on_files PATTERN... -- COMMAND...
on_files() {
  local patterns=()
  while [[ $1 != -- ]]; do
    patterns+=("$1")
    shift
  done
  git ls-files -z -- "${patterns[@]}" | xargs -0 --no-run-if-empty "${@:2}"
}

# The analyser's shallow mode follows every function, and inlines less: it takes a fifth of the time.
tidy() {
  run-clang-tidy -j "$jobs" -quiet -hide-progress -extra-arg=-Wno-error \
    -extra-arg={-Xclang,-analyzer-config,-Xclang,mode=shallow} "$@"
}

check clang-format on_files '*.c' '*.cpp' '*.h' '*.cuh' -- clang-format --dry-run -Werror
check shellcheck on_files run .ci/run '*.sh' -- shellcheck --external-sources
check 'ruff check' on_files '*.py' '*.pyi' -- ruff check --quiet
check 'ruff format' on_files '*.py' '*.pyi' -- ruff format --check --quiet
check mypy on_files '*.py' '*.pyi' ':!tests/' -- mypy
check eslint on_files '*.js' '*.mjs' -- eslint --max-warnings 0
check tsc tsc --project interfaces/web
# GCC finds the environment's headers by itself, so the compile commands do not name them.
check clang-tidy tidy -p build -extra-arg="-isystem$prefix/include" '\.(cpp|cxx)$'
read -ra emscripten_flags < <(em++ --cflags -fwasm-exceptions -pthread)
check 'clang-tidy, WebAssembly' tidy -p build-web/threads-on \
  "${emscripten_flags[@]/#/-extra-arg=}" binding

if ((${#failed[@]})); then fail "failed: ${failed[*]}"; fi

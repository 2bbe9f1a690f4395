# The linters, which only `./run lint` installs.
name: deepwell-lint
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22.1.0
  - clangxx=22.1.0 # clang-tidy takes stddef.h from the compiler of its own version.
  - mypy=2.3.0
  - numpy=2.4.6 # For its type annotations
  - python=3.11
  - ruff=0.16.9
  - shellcheck=0.11.0

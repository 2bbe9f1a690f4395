# The compiler of the fuzzers, which only `./run fuzz` installs.
name: deepwell-fuzz
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clangxx=22.1.0
  - compiler-rt=22.1.0 # libFuzzer and the sanitizers
  - llvm-tools=22.1.0 # llvm-symbolizer, for their reports

# What `./run demo` builds the page with. The libraries' headers come from ../../environment.yml.
name: deepwell-web
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang=19
  - emscripten=3.1.58 # 4.0.9 cannot link at -O2 or above with the binaryen that it pins.
  - eslint=10.1.0
  - typescript=5.9.3

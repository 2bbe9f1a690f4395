# shellcheck shell=bash
# Building the page and the JavaScript module. It needs setup.sh.

: "${root:?}" "${cache:?}" "${prefix:?}" "${jobs:?}"
web_prefix=$cache/web
web_build=$root/build-web

use_web_tools() {
  export PATH=$web_prefix/bin:$PATH
  export CONDA_PREFIX=$web_prefix # The wrappers of tsc and eslint find their programs by it.
}

# Leaves the site in $web_build/site.
build_web() (
  install_environment "$root/interfaces/web/environment.yml" "$web_prefix"
  prepare "$web_build"
  use_web_tools
  unset CC CXX CMAKE_PREFIX_PATH
  local threads folder
  for threads in OFF ON; do
    folder=$web_build/threads-${threads,,}
    if [[ ! -f $folder/build.ninja ]]; then
      emcmake cmake -S "$root" -B "$folder" -G Ninja --log-level=WARNING \
        -DCMAKE_BUILD_TYPE=MinSizeRel -DCMAKE_UNITY_BUILD=ON -DDEEPWELL_WERROR=ON \
        -DDEEPWELL_HEADERS="$prefix/include" -DDEEPWELL_SITE="$web_build/site" \
        -DDEEPWELL_WEB_THREADS="$threads"
    fi
    ninja -j "$jobs" -C "$folder"
  done
)

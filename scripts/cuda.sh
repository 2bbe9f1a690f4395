#!/usr/bin/env bash
# Tests the CUDA back end on an emulated GPU or, with `bundle`, packs what tests it on a real one.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
source "$root/scripts/setup.sh"
source "$root/scripts/mpi.sh"
source "$root/scripts/python.sh"

[[ -d ${DEEPWELL_SHARED-} ]] || fail "DEEPWELL_SHARED has to name the folder of reference files"
DEEPWELL_SHARED=$(realpath "$DEEPWELL_SHARED")
programs=(deepwell cuda_tests graph_tests reference_tests runtime_tests)

test_on_emulator() {
  locked install_environment "$root/tests/cuda/environment.yml" "$cache/cuda"
  locked configure "$root/build" -DDEEPWELL_CUDA_TOOLKIT="$cache/cuda"
  locked build "$root/build" "${programs[@]}" emulated_cuda emulated_nccl
  use_environment
  configure_mpi
  keep_mpi_on_this_host
  # The emulator is part of what it compiles, so its kernels go when it changes.
  local kernels=$root/build/emulated-kernels emulator
  emulator=$(cat "$root"/tests/cuda/emulator/* | sha256sum)
  if ! is_stamped "$kernels" "$emulator"; then
    rm -rf "$kernels"
    mkdir "$kernels"
    stamp "$kernels" "$emulator"
  fi
  LD_LIBRARY_PATH=$root/build/emulator DEEPWELL_CACHE=$kernels \
    "$root/tests/cuda/check.sh" "$root/build/bin" "$jobs" '*'
}

pack_bundle() {
  locked build "$root/build" "${programs[@]}"
  locked install_python
  local bundle=$root/dist/deepwell-gpu
  rm -rf "$bundle"
  mkdir -p "$bundle"/{bin,lib,shared/reference,shared/deepmd-examples,source/tests/support}
  cp "${programs[@]/#/$root/build/bin/}" "$bundle/bin"
  ldd "$bundle"/bin/* | awk -v ours="$prefix/" 'index($3, ours) == 1 { print $3 }' |
    xargs realpath --no-symlinks | sort -u | xargs cp --target-directory "$bundle/lib"
  "$("$prefix/bin/gcc" -print-prog-name=strip)" "$bundle"/bin/* "$bundle"/lib/*
  cp -r "$DEEPWELL_SHARED/reference/models" "$bundle/shared/reference"
  cp -r "$DEEPWELL_SHARED/deepmd-examples/water" "$bundle/shared/deepmd-examples"
  chmod -R u+w "$bundle"
  cp "$root/tests/support/model_cases.json" "$bundle/source/tests/support"
  cp "$root/benchmarks/gpu.sh" "$root/tests/cuda/check.sh" "$bundle"
  "$python" "$root/benchmarks/gpu_inputs.py" "$bundle"
  tar --create --xz --file "$bundle.tar.xz" --directory "${bundle%/*}" "${bundle##*/}"
  rm -rf "$bundle"
  say "wrote $bundle.tar.xz ($(du -m "$bundle.tar.xz" | cut -f 1) MB); unpack it, and run its gpu.sh"
}

case ${1-} in
  '') test_on_emulator ;;
  bundle) pack_bundle ;;
  *) fail "cuda takes 'bundle', or nothing" ;;
esac

#!/usr/bin/env bash
# Fuzzes the parsers with libFuzzer, under AddressSanitizer and UndefinedBehaviorSanitizer.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
source "$root/scripts/setup.sh"

tools=$cache/fuzz/bin
folder=$root/build-fuzz
targets=(xyz npy dw pickle graph protocol)
seconds=600
for argument; do
  if [[ $argument =~ ^[0-9]+$ ]]; then
    seconds=$argument
  elif [[ " ${targets[*]} " == *" $argument "* ]]; then
    targets=("$argument")
  else
    fail "'$argument' is neither a number of seconds nor one of: ${targets[*]}"
  fi
done

locked install_environment "$root/tests/fuzz/environment.yml" "$cache/fuzz"
locked configure "$folder" -DDEEPWELL_FUZZ=ON -DDEEPWELL_SANITIZE=ON \
  -DCMAKE_C_COMPILER="$tools/clang" -DCMAKE_CXX_COMPILER="$tools/clang++" \
  -DCMAKE_BUILD_TYPE=Debug -DCMAKE_CXX_FLAGS_DEBUG='-O1 -g1'
locked build "$folder" fuzzer

# An Array that cannot be had is an error, as on a small machine. Protobuf is not instrumented.
export ASAN_OPTIONS=allocator_may_return_null=1:max_allocation_size_mb=512:detect_container_overflow=0:quarantine_size_mb=64
export UBSAN_OPTIONS=print_stacktrace=1 PATH=$tools:$PATH

for target in "${targets[@]}"; do
  corpus=$folder/corpus/$target # It grows from one call to the next.
  mkdir -p "$corpus" "$folder/findings"
  if [[ $target == graph && -n ${DEEPWELL_SHARED-} ]]; then # Only TensorFlow can make a potential.
    while read -r file; do
      install -m 644 "$file" "$corpus/$(basename "$(dirname "$file")").pb"
    done < <(find "$DEEPWELL_SHARED"/reference/{graphdef,tensorflow} -name '*.pb' -size -70k)
  fi

  say "fuzzing $target for $seconds s of CPU time"
  "$folder/bin/fuzzer" "--target=$target" "--seeds=$corpus" "$corpus" -timeout=60 \
    -rss_limit_mb=2048 -entropic_scale_per_exec_time=1 -print_final_stats=1 "--seconds=$seconds" \
    "-artifact_prefix=$folder/findings/$target-" ||
    fail "to repeat the finding: $folder/bin/fuzzer --target=$target FILE"
done

#!/usr/bin/env bash
# Runs the back end's own tests, the runtime's, the derivatives' and the reference models on the
# device cuda.
#
# Usage: check.sh FOLDER JOBS FILTER [WRAPPER...]
# FOLDER holds the test programs. FILTER narrows the first of them, and WRAPPER runs each.
set -euo pipefail

programs=$1 jobs=$2 own_filter=$3 wrapper=("${@:4}")
export DEEPWELL_DEVICE=cuda
logs=$(mktemp -d)
trap 'rm -rf "$logs"' EXIT

# Each case has a process of its own. One that is skipped, or hangs, fails.
run_case() {
  local log=$logs/$BASHPID began=$SECONDS
  if timeout 1800 "${wrapper[@]}" "$programs/$1" "${2//,/\\,}" >"$log" 2>&1 && grep -q '^All tests passed' "$log"; then
    printf 'passed %4d s  %s\n' $((SECONDS - began)) "$2"
  else
    cat "$log"
    printf 'FAILED %4d s  %s\n' $((SECONDS - began)) "$2" | tee -a "$logs/failed"
  fi
}

run_suite() {
  local names name
  names=$("$programs/$1" --list-tests --verbosity quiet --filenames-as-tags "$2")
  while read -r name; do
    while (($(jobs -rp | wc -l) >= jobs)); do wait -n; done
    run_case "$1" "$name" </dev/null &
  done <<<"$names"
}

run_suite reference_tests '[#models_test]'
run_suite cuda_tests "$own_filter"
run_suite runtime_tests '*'
run_suite graph_tests '[#derivatives_test]'
wait
if [[ -e $logs/failed ]]; then
  cat "$logs/failed" >&2
  exit 1
fi

#!/usr/bin/env bash
# Runs the tests of the threads, the runtime and the server under ThreadSanitizer. The arguments go
# to CTest.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
source "$root/scripts/setup.sh"
source "$root/scripts/mpi.sh"

layers=(base runtime distributed)
folder=$root/build-races

locked configure "$folder" -DDEEPWELL_RACES=ON -DCMAKE_BUILD_TYPE=Debug \
  -DCMAKE_CXX_FLAGS_DEBUG='-O1 -g1'
locked build "$folder" "${layers[@]/%/_tests}"
use_environment
configure_mpi
keep_mpi_on_this_host
# By default, Open MPI maps memory at an address that the sanitizer keeps, and patches its mmap.
export PMIX_MCA_gds=hash OMPI_MCA_memory=^patcher

# A report goes to a file, since the tests kill many of their processes and never see a status.
reports=$folder/reports
rm -rf "$reports"
mkdir "$reports"
export TSAN_OPTIONS="log_path=$reports/race"
labels=$(IFS='|' && echo "${layers[*]}")
status=0
# The sanitizer's own memory would fail the test that measures the server's.
ctest --test-dir "$folder" --output-on-failure --no-tests=error --parallel "$jobs" \
  --label-regex "^($labels)\$" --exclude-regex 'take the memory' "$@" || status=$?
if compgen -G "$reports/*" >/dev/null; then
  cat "$reports"/*
  fail "ThreadSanitizer has written the reports above, into $reports"
fi
exit "$status"

#!/usr/bin/env bash
# Kills a hundred runs at random moments, and compares what each resumes to with an unbroken run.
set -euo pipefail

root=$(dirname "$(dirname "$(realpath "${BASH_SOURCE[0]}")")")
source "$root/scripts/setup.sh"

locked build "$root/build" cli_tests
exec "$root/build/bin/cli_tests" '[kills]'

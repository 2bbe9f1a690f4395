#!/usr/bin/env bash
# The script of the bundle that `./run cuda bundle` packs. It needs NVIDIA's driver and the CUDA
# toolkit, and no network.
#
# Usage: gpu.sh [tests] [sanitizer] [speed[=PATTERN]]    Without arguments, all three.
set -euo pipefail

cd "$(dirname "$(realpath "${BASH_SOURCE[0]}")")"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export LD_LIBRARY_PATH=$PWD/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
export DEEPWELL_SHARED=$PWD/shared DEEPWELL_SOURCE=$PWD/source DEEPWELL_CACHE=$scratch/kernels
export DEEPWELL_DEVICE=${DEEPWELL_DEVICE:-cuda}
deepwell=$PWD/bin/deepwell

# The seconds from its start to each line of a command's log, in front of that line.
timed() {
  local began=$EPOCHREALTIME line
  "$@" 2>&1 | while read -r line; do echo "$EPOCHREALTIME $line"; done |
    awk -v began="$began" '{ $1 = $1 - began; print }'
}

# Its cache starts empty. The step's time is that between the last two reports.
time_training() {
  local log=$scratch/log
  cp "inputs/$1.json" "$scratch/input.json"
  ln -sfn "$PWD/shared" "$scratch/shared"
  if ! (cd "$scratch" && DEEPWELL_CACHE=$(mktemp -d -p .) timed "$deepwell" train input.json) >"$log"; then
    echo "| $1 | failed: $(tail -n 1 "$log") | |"
    return 1
  fi
  awk -v name="$1" '/ms\/batch/ { if (!first) first = $1; for (i = 1; i < NF; ++i) if ($(i + 1) == "ms/batch,") step = $i }
    END { printf "| %s | %s ms | %.1f s |\n", name, step, first }' "$log"
}

# With the model that was trained last. Both runs read all frames, and one evaluates ten more.
time_evaluation() {
  local frames seconds=() atoms
  atoms=$(wc -l <inputs/large/type.raw)
  for frames in 2 2 12; do
    seconds+=("$(timed "$deepwell" test -m "$scratch/model.ckpt.dw" -s inputs/large -n "$frames" | awk 'END { print $1 }')")
  done
  awk -v atoms="$atoms" -v few="${seconds[1]}" -v many="${seconds[2]}" \
    'BEGIN { printf "| The same, energy and forces of %d atoms | %.3g atoms/s | |\n", atoms, 10 * atoms / (many - few) }'
}

time_all() {
  local input name
  echo '| Work | Time | To the first step, with an empty cache |'
  echo '|---|---|---|'
  for input in inputs/*.json; do
    name=$(basename "$input" .json)
    [[ $name =~ $1 ]] || continue
    time_training "$name" || status=1
    if [[ $name == 'se_e2_a, float32' ]]; then time_evaluation; fi
  done
}

status=0
(($#)) || set -- tests sanitizer speed
for part; do
  case $part in
    tests) ./check.sh bin "$(nproc)" '~[emulator]' || status=1 ;;
    sanitizer)
      for tool in memcheck racecheck; do
        # Running out of memory is an error of the driver that one test asks for.
        ./check.sh bin "$(nproc)" '~[emulator]' compute-sanitizer --tool "$tool" \
          --error-exitcode 1 --report-api-errors no || status=1
      done
      ;;
    speed) time_all . ;;
    speed=*) time_all "${part#speed=}" ;;
    *)
      echo "gpu.sh: '$part' is not tests, sanitizer or speed" >&2
      exit 2
      ;;
  esac
done
exit "$status"

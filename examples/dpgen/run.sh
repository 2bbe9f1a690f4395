#!/usr/bin/env bash
# One round of DP-GEN on water, and the training of the next. Run it in an empty folder, with
# deepwell, lmp and dpgen on PATH. The model in the first argument stands in for DFT.
set -euo pipefail

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
TEACHER=$(realpath -e "${1:?name a model of water, such as that of configs/water.json}")
export TEACHER

deepwell label -m "$TEACHER" -s "$here/../data/water/validation.xyz" -o start
python -c 'import dpdata; dpdata.System("start", fmt="deepmd/npy").to("vasp/poscar", "water.poscar")'
mkdir jobs
dpgen run "$here/param.json" "$here/machine.json"

grep -E 'candidate|accurate|failed' dpgen.log
deepwell check iter.000000/02.fp/data.000
deepwell test -m iter.000001/00.train/graph.000.pth -s iter.000000/02.fp/data.000

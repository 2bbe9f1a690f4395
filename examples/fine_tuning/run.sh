#!/usr/bin/env bash
# The comparison of docs/fine-tuning.md. Run it in an empty folder; it takes a few minutes.
set -euo pipefail

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
data=${1:?name the folder examples/water/data of DeePMD-kit}

deepwell convert -v WARNING "$data/data_0" all.xyz
awk 'int((NR - 1) / 194) % 4 == 0' all.xyz >new.xyz # Every fourth of 80 frames.

# report TITLE ARGUMENTS...
report() {
  deepwell test -s "$data/data_3" "${@:2}" 2>&1 |
    awk -v title="$1" '/Energy RMSE\/Natoms/ {energy = $(NF - 1)} /Force  RMSE/ {force = $(NF - 1)}
                       END {printf "| %s | %.3f | %.1f |\n", title, force, 1000 * energy}'
}

deepwell train -v WARNING "$here/pretrain.json"
deepwell freeze -v WARNING -o base.dw
deepwell change-bias -v WARNING base.dw -s new.xyz -o shifted.dw
report 'No tuning' -m shifted.dw

deepwell train -v WARNING "$here/lora.json" --finetune base.dw --use-pretrain-script
deepwell freeze -v WARNING --adapter -o adapter.dw
report LoRA -m base.dw --adapter adapter.dw

deepwell train -v WARNING "$here/full.json" --finetune base.dw --use-pretrain-script
report 'Full tuning' -m model.ckpt.dw

deepwell train -v WARNING "$here/scratch.json"
report 'From scratch' -m model.ckpt.dw

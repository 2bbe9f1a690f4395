#!/usr/bin/env bash
# The comparison of docs/fine-tuning.md. Run it in an empty folder; it takes about two minutes.
set -euo pipefail

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
data=$here/../data/ethanol

# frames FILE FIRST LAST: a frame of ethanol has 11 lines.
frames() { sed -n "$((11 * ($2 - 1) + 1)),$((11 * $3))p" "$1"; }
frames "$data/train.xyz" 1 125 >cold.xyz           # 300 K
frames "$data/train.xyz" 376 500 | awk 'int((NR - 1) / 11) % 6 == 0 && NR <= 1320' >hot.xyz # 900 K
frames "$data/validation.xyz" 76 100 >held-out.xyz # 900 K, another trajectory

# report TITLE ARGUMENTS...
report() {
  deepwell test -s held-out.xyz "${@:2}" 2>&1 |
    awk -v title="$1" '/Energy RMSE\/Natoms/ {energy = $(NF - 1)} /Force  RMSE/ {force = $(NF - 1)}
                       END {printf "| %s | %.3f | %.1f |\n", title, force, 1000 * energy}'
}

deepwell train -v WARNING "$here/pretrain.json"
deepwell freeze -v WARNING -o base.dw
report 'No tuning' -m base.dw

deepwell train -v WARNING "$here/lora.json" --finetune base.dw --use-pretrain-script
deepwell freeze -v WARNING --adapter -o adapter.dw
report LoRA -m base.dw --adapter adapter.dw

deepwell train -v WARNING "$here/full.json" --finetune base.dw --use-pretrain-script
report 'Full tuning' -m model.ckpt.dw

deepwell train -v WARNING "$here/scratch.json"
report 'From scratch' -m model.ckpt.dw

#!/usr/bin/env bash
# Makes the models and the liquid in this folder again: ./run interfaces/web/samples/make.sh
set -euo pipefail

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

deepwell train "$here/../../../configs/ethanol.json"
deepwell freeze -o "$here/ethanol.dw"
deepwell train "$here/../../../configs/browser_water.json"
deepwell freeze -o "$here/water.dw"

# 64 molecules on a grid, at 0.997 g/cm³. They melt, and then cool.
awk 'BEGIN {
  side = 12.429
  printf "192\nLattice=\"%s 0 0 0 %s 0 0 0 %s\"\n", side, side, side
  for (n = 0; n < 64; n++) {
    x = n % 4 * side / 4; y = int(n / 4) % 4 * side / 4; z = int(n / 16) * side / 4
    print "O", x, y, z; print "H", x + 0.96, y, z; print "H", x - 0.24, y + 0.93, z
  }
}' >grid.xyz
deepwell md grid.xyz -m "$here/water.dw" -T 450 -n 3000 --seed 1 --every 1000 -o melt.xyz
deepwell md melt.xyz -m "$here/water.dw" -T 300 -n 5000 --seed 2 --every 1000 -o liquid.xyz
tail -n 194 liquid.xyz >"$here/water.xyz"

"""Writes the inputs that gpu.sh times, into a bundle that has the water examples under shared/."""

import json
import os
import sys
from dataclasses import replace
from pathlib import Path

from workloads import WORKLOADS, timed_input, write_supercell

MODELS = ("se_e2_a", "se_atten_v2", "DPA-1", "DPA-2", "DPA-3", "DPA-4")


def main() -> None:
    """The only argument is the bundle's folder."""
    bundle = Path(sys.argv[1]).resolve()
    examples = bundle / "shared/deepmd-examples/water"
    chosen = {name: replace(WORKLOADS[name], block=100) for name in (*MODELS, "se_e2_a, float32")}
    for name in MODELS:
        chosen[f"{name}, batch of 16"] = replace(WORKLOADS[name], block=20, batch=16)
    write_supercell(examples / "data/data_3", bundle / "inputs/large", copies=8, frames=12)
    for name, workload in chosen.items():
        config = timed_input(workload, examples)
        data = config["training"]["training_data"]
        data["systems"] = [os.path.relpath(system, bundle) for system in data["systems"]]
        (bundle / "inputs" / f"{name}.json").write_text(json.dumps(config, indent=2))


if __name__ == "__main__":
    main()

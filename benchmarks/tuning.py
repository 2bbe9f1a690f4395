"""Time a step that trains all weights beside steps that train adapters, on the water examples."""

import argparse
import json
import re
import tempfile
from pathlib import Path

from programs import program_path, run
from speed import cost_of
from workloads import WORKLOADS, timed_input

ON_THE_HEAD = {"type": "lora", "match": "fitting.*.weight", "rank": 8}
WAYS = {
    "all weights": {},
    "`lora`, rank 8": {"lora": {"rank": 8}},
    "LoRA on the head alone": {"reparameterize": [ON_THE_HEAD], "freeze": ["*"]},
}


def main() -> None:
    """Print the table of docs/performance.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="DeePMD-kit's examples/water")
    parser.add_argument("--deepwell", default="deepwell", help="Deepwell's command")
    parser.add_argument(
        "--families", nargs="+", choices=WORKLOADS, default=["se_e2_a", "DPA-3", "DPA-4"]
    )
    arguments = parser.parse_args()

    print("| Family | What trains | Weights | Step, ms | Speed | Memory, MB |")
    print("|---|---|---|---|---|---|")
    for name in arguments.families:
        family = WORKLOADS[name]
        full = None
        for way, options in WAYS.items():
            config = timed_input(family, arguments.examples)
            config["model"] |= options
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "input.json").write_text(json.dumps(config))
                done = run([program_path(arguments.deepwell), "train", "input.json"], Path(folder))
            cost = cost_of(done, family.block)
            full = full or cost
            weights = int(re.findall(r"training (\d+) weights", done.log)[0])
            print(
                f"| {name} | {way} | {weights:,} | {1000 * cost.seconds:.1f} "
                f"| {full.seconds / cost.seconds:.2f} | {cost.megabytes:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()

"""Time training and evaluation in Deepwell and in DeePMD-kit, in turn, for each family of models.

Both programs run their own `train` and `test` commands on DeePMD-kit's water examples. Run it with
nothing else on the machine.
"""

import argparse
import json
import os
import re
import sys
import tempfile
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from programs import STEP, Run, prepare_input, program_path, run

SYSTEM = re.compile(r"# testing system")
BLOCKS = 2  # Timed, after one of warm-up.


@dataclass(frozen=True)
class Family:
    """An example, and how to time it."""

    path: str
    block: int  # Steps, and frames, in a timed block.
    backends: tuple[str, ...] = ("pt",)
    precision: str | None = None


BOTH = ("tf", "pt")
FAMILIES = {
    "se_e2_a": Family("se_e2_a/input.json", 20, BOTH),
    "se_e2_a, float32": Family("se_e2_a/input.json", 20, BOTH, "float32"),
    "se_e2_r": Family("se_e2_r/input.json", 20, BOTH),
    "se_e3": Family("se_e3/input.json", 2, BOTH),
    "se_e3_tebd": Family("se_e3_tebd/input_torch.json", 6),
    "hybrid": Family("hybrid/input.json", 20, BOTH),
    "se_atten_v2": Family("se_atten_compressible/input.json", 10, BOTH),
    "DPA-1": Family("se_atten/input.json", 2),
    "DPA-2": Family("dpa2/input_torch_medium.json", 2),
    "DPA-3": Family("dpa3/input_torch_dynamic.json", 1),
    "DPA-4": Family("dpa4/input.json", 2),
}


@dataclass(frozen=True)
class Cost:
    """Of a step, or of a frame."""

    seconds: float
    megabytes: float


def peer_settings(threads: int) -> dict[str, str]:
    """Return the environment in which DeePMD-kit is fastest on a CPU."""
    return {
        "DP_INTRA_OP_PARALLELISM_THREADS": str(threads),
        "DP_INTER_OP_PARALLELISM_THREADS": "1",
        "NUM_WORKERS": "0",
        "MALLOC_TRIM_THRESHOLD_": "4000000000",
        "MALLOC_MMAP_THRESHOLD_": "4000000000",
        "CUDA_VISIBLE_DEVICES": "",
    }


def cost_of(done: Run, block: int) -> Cost:
    """Take the fastest of the last blocks."""
    gaps = [later - earlier for earlier, later in pairwise(done.marks)]
    return Cost(min(gaps[-BLOCKS:]) / block, done.peak_megabytes)


def timed_input(family: Family, examples: Path) -> dict[str, Any]:
    """Return the example, cut to a few blocks of steps and without validation."""
    config = prepare_input(examples / family.path, family.precision)
    training = config["training"]
    for key in ("validation_data", "save_dir"):
        training.pop(key, None)
    training |= {"numb_steps": (1 + BLOCKS) * family.block, "disp_freq": family.block}
    return config


def measure(
    program: list[str], model: str, family: Family, examples: Path, settings: dict[str, str]
) -> tuple[Cost, Cost]:
    """Return the costs of training, and of testing the file `model` that it leads to."""
    config = timed_input(family, examples)
    system = str((examples / "data/data_3").resolve())
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def call(*arguments: str, watch: re.Pattern[str] = STEP) -> Run:
            done = run([*program, *arguments], folder, settings, watch)
            if done.failed:
                sys.exit(f"{' '.join([*program, *arguments])} failed:\n{done.log[-3000:]}")
            return done

        (folder / "input.json").write_text(json.dumps(config))
        trained = call("train", "input.json")
        if not (folder / model).exists():
            call("freeze", "-o", model)
        # The start of each system ends the one before it.
        (folder / "systems").write_text(f"{system}\n" * (2 + BLOCKS))
        tested = call("test", "-m", model, "-f", "systems", "-n", str(family.block), watch=SYSTEM)
    return cost_of(trained, family.block), cost_of(tested, family.block)


def cells(own: Cost, peers: dict[str, Cost]) -> str:
    """Compare with the fastest back end, and with the one that takes the least memory."""
    fastest = min(peers, key=lambda backend: peers[backend].seconds)
    seconds = peers[fastest].seconds
    megabytes = min(cost.megabytes for cost in peers.values())
    return (
        f"{1000 * own.seconds:.1f} / {1000 * seconds:.0f} ({fastest}) "
        f"| **{seconds / own.seconds:.1f}** | {own.megabytes:.0f} / {megabytes:.0f}"
    )


def main() -> None:
    """Print the table of docs/performance.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="DeePMD-kit's examples/water")
    parser.add_argument("--dp", default="dp", help="DeePMD-kit's command")
    parser.add_argument("--deepwell", default="deepwell", help="Deepwell's command")
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=list(FAMILIES))
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    arguments = parser.parse_args()

    threads = {"OMP_NUM_THREADS": str(arguments.threads)}
    models = {"tf": "frozen_model.pb", "pt": "model.ckpt.pt"}
    print("| Family | Step, ms | Speed | Memory, MB | Frame, ms | Speed | Memory, MB |")
    print("|---|---|---|---|---|---|---|")
    for name in arguments.families:
        family = FAMILIES[name]
        own = measure(
            [program_path(arguments.deepwell)], "model.ckpt.dw", family, arguments.examples, threads
        )
        peers = {
            backend: measure(
                [program_path(arguments.dp), f"--{backend}"],
                models[backend],
                family,
                arguments.examples,
                threads | peer_settings(arguments.threads),
            )
            for backend in family.backends
        }
        columns = [
            cells(own[work], {backend: costs[work] for backend, costs in peers.items()})
            for work in (0, 1)
        ]
        print(f"| {name} | {' | '.join(columns)} |", flush=True)


if __name__ == "__main__":
    main()

"""Measure how the time and memory of a short training run grow with the number of frames.

The data is made up: small crystals of 20 elements, with a hundred frames of each formula. The run
may open 256 files. It fails if it takes more than a gigabyte.
"""

import argparse
import json
import random
import resource
import subprocess
import sys
import tempfile
import time
from itertools import product
from pathlib import Path

from programs import program_path, run

ELEMENTS = "Li Be B C N O Na Mg Al Si P S K Ca Ti Fe Ni Cu Ag Au"
FRAMES_PER_FORMULA = 100
SPACING = 2.6  # Å, between the sites of a cube with four along each edge.


def write_xyz(path: Path, formulas: int, atoms: int) -> None:
    """Write frames of half to one and a half times that many atoms, with ASE's digits."""
    rng = random.Random(1)
    elements = ELEMENTS.split()
    sites = list(product(range(4), repeat=3))
    seen: set[tuple[str, ...]] = set()
    while len(seen) < formulas:
        count = rng.randint(atoms // 2, 3 * atoms // 2)
        seen.add(tuple(sorted(rng.choices(rng.sample(elements, 4), k=count))))

    def atom_line(site: tuple[int, ...]) -> str:
        numbers = [SPACING * index + rng.gauss(0, 0.1) for index in site]
        numbers += [rng.gauss(0, 1) for _ in range(3)]
        return "".join(f" {number:16.8f}" for number in numbers) + "\n"

    lines = [[atom_line(site) for _ in range(100)] for site in sites]  # [site][choice]
    edge = 4 * SPACING
    keys = f'Lattice="{edge} 0 0 0 {edge} 0 0 0 {edge}" Properties=species:S:1:pos:R:3:forces:R:3'
    with path.open("w") as file:
        for formula in sorted(seen):
            energy = -sum(100.0 * (1 + elements.index(name)) for name in formula)
            for _ in range(FRAMES_PER_FORMULA):
                file.write(f"{len(formula)}\n{keys} energy={energy + rng.gauss(0, 1)}\n")
                file.writelines(name + rng.choice(lines[at]) for at, name in enumerate(formula))


def measure(deepwell: str, folder: Path, data: str, flags: list[str]) -> tuple[float, float]:
    """Return the seconds and the megabytes of 100 steps, with all that comes before them."""
    descriptor = {"type": "se_atten_v2", "rcut": 5.0, "sel": 40, "attn_layer": 0}
    config = {
        "model": {
            "type_map": ELEMENTS.split(),
            "descriptor": descriptor | {"neuron": [8, 16], "axis_neuron": 4},
            "fitting_net": {"neuron": [32, 32]},
        },
        "learning_rate": {"start_lr": 0.001, "stop_lr": 0.0001},
        "training": {"training_data": {"systems": data}, "numb_steps": 100, "seed": 1},
    }
    (folder / "input.json").write_text(json.dumps(config))
    start = time.perf_counter()
    done = run([deepwell, "train", "input.json", "--threads", "1", *flags], folder)
    if done.failed:
        sys.exit(done.log)
    return time.perf_counter() - start, done.peak_megabytes


def main() -> int:
    """Print a line for each size, format and kind of run."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formulas", type=int, nargs="*", default=[200, 2000])
    parser.add_argument("--atoms", type=int, default=32, help="in the average frame, up to 42")
    parser.add_argument("--deepwell", default="deepwell", help="Deepwell's command")
    arguments = parser.parse_args()
    deepwell = program_path(arguments.deepwell)
    resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    most = 0.0
    for formulas in arguments.formulas:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            write_xyz(folder / "all.xyz", formulas, arguments.atoms)
            convert = [deepwell, "convert", "all.xyz", "npy", "-v", "ERROR"]
            subprocess.run(convert, cwd=folder, check=True)
            for data, flags in [
                ("all.xyz", []),
                ("npy", []),
                ("npy", ["--finetune", "model.ckpt"]),
            ]:
                seconds, megabytes = measure(deepwell, folder, data, flags)
                most = max(most, megabytes)
                what = f"{formulas * FRAMES_PER_FORMULA} frames, {' '.join([data, *flags[:1]])}"
                print(f"{what:32} {seconds:6.1f} s {megabytes:6.0f} MB", flush=True)
    return int(most > 1000)


if __name__ == "__main__":
    sys.exit(main())

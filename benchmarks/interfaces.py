"""Time one model on 1,536 atoms of water: in the core, through Python, and in LAMMPS.

It needs the installed package with its `lammps` extra. The programs run in turn, on one thread and
rank unless told otherwise, and the fastest round of each counts.
"""

import argparse
import os
import re
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from deepwell.infer import DeepPot, set_threads
from deepwell.programs import DEEPWELL
from programs import SYSTEM, peer_settings, program_path, run
from workloads import write_supercell

STEPS = 10  # In a timed block. One block of warm-up comes first.
LOOP = re.compile(r"Loop time of (\S+)")
SCRIPT = f"""
    units metal
    read_data water.data
    mass 1 16
    mass 2 2
    pair_style deepmd ${{model}}
    pair_coeff * * O H
    neighbor 2 bin
    neigh_modify every 10 delay 0 check no
    velocity all create 330 1
    timestep 0.0005
    fix move all nvt temp 330 330 0.5
    run {STEPS}
    run {STEPS}
"""


def write_water(system: Path, folder: Path) -> None:
    """Write the first frame, twice along each side, for LAMMPS and as a data set."""
    write_supercell(system, folder, copies=2, frames=STEPS)
    sides = np.load(folder / "set.000/box.npy")[0, ::4]
    positions = np.load(folder / "set.000/coord.npy")[0].reshape(-1, 3)
    types = np.loadtxt(folder / "type.raw", dtype=int)

    lines = ["", f"{len(types)} atoms", "2 atom types"]
    lines += [f"0 {side} {axis}lo {axis}hi" for side, axis in zip(sides, "xyz", strict=True)]
    lines += ["", "Atoms", ""]
    lines += [f"{at + 1} {types[at] + 1} {x} {y} {z}" for at, (x, y, z) in enumerate(positions)]
    (folder / "water.data").write_text("\n".join(lines) + "\n")
    (folder / "input").write_text(SCRIPT)
    (folder / "systems").write_text(".\n" * 3)


def time_core(model: str, folder: Path, threads: int) -> float:
    """The start of each system of `deepwell test` ends the one before it."""
    command = [str(DEEPWELL), "test", "-m", model, "-f", "systems"]
    marks = run(command, folder, peer_settings(threads), SYSTEM).marks
    return marks[2] - marks[1]


def time_python(model: DeepPot, folder: Path) -> float:
    """One call for each frame, as in MD."""
    coords, cells = (np.load(folder / f"set.000/{name}.npy")[0] for name in ("coord", "box"))
    types = np.loadtxt(folder / "type.raw", dtype=int)
    model.eval(coords, cells, types)
    start = time.perf_counter()
    for _ in range(STEPS):
        model.eval(coords, cells, types)
    return time.perf_counter() - start


def time_lammps(lmp: list[str], model: str, folder: Path, threads: int) -> float:
    done = run([*lmp, "-in", "input", "-var", "model", model], folder, peer_settings(threads))
    return float(LOOP.findall(done.log)[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=os.path.abspath)
    parser.add_argument("system", type=Path, help="DeePMD-kit's examples/water/data/data_3")
    parser.add_argument("--peer", nargs=2, metavar=("LMP", "MODEL"), help="DeePMD-kit's LAMMPS")
    parser.add_argument("--cores", type=int, default=1, help="threads, or for LAMMPS ranks")
    parser.add_argument("--rounds", type=int, default=5)
    arguments = parser.parse_args()

    programs = Path(sys.executable).parent
    cores = arguments.cores
    launcher = [str(programs / "mpiexec"), "-n", str(cores)]
    set_threads(cores)
    loaded = DeepPot(arguments.model)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_water(arguments.system, folder)

        def in_lammps(lmp: str, model: str) -> Callable[[], float]:
            return lambda: time_lammps([*launcher, lmp], model, folder, threads=1)

        timers = {
            "Deepwell's core": lambda: time_core(arguments.model, folder, cores),
            "Deepwell in Python": lambda: time_python(loaded, folder),
            "Deepwell in LAMMPS": in_lammps(str(programs / "lmp"), arguments.model),
        }
        if arguments.peer:
            lmp, model = arguments.peer
            timers["DeePMD-kit in LAMMPS"] = in_lammps(
                program_path(lmp), str(Path(model).resolve())
            )
        rounds = [[timer() for timer in timers.values()] for _ in range(arguments.rounds)]

    fastest = np.min(rounds, axis=0)
    print("| Program | Step, ms | Time, relative to the core |\n|---|---|---|")
    for program, seconds in zip(timers, fastest, strict=True):
        print(f"| {program} | {1000 * seconds / STEPS:.1f} | {seconds / fastest[0]:.2f} |")


if __name__ == "__main__":
    main()

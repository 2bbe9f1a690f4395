"""Sample liquid water with a force field and label it with DFT in CP2K."""

import itertools
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from sampling import BOHR, HARTREE, Array, Labels, Langevin, write_frame
from water_model import WaterModel, molecule

HERE = Path(__file__).resolve().parent
MOLECULES = 12
ELEMENTS = ["O", "H", "H"] * MOLECULES
MOLECULE_VOLUME = 29.915  # Å³ at 1 g / cm³
GIGAPASCAL = 1 / 160.2176634  # eV / Å³

# One trajectory per state and file, as temperature in K and density in g / cm³.
STATES = [
    (300, 1.00),
    (330, 0.92),
    (350, 1.08),
    (400, 1.00),
    (450, 0.85),
    (500, 1.15),
    (600, 0.95),
    (700, 1.05),
    (900, 0.85),
    (900, 1.15),
]
FRAMES_PER_STATE = {"validation": 2, "train": 20}


def trajectory(
    temperature: float, density: float, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """Yield positions and cell every picosecond, in a randomly stretched cube."""
    shape = np.diag(rng.uniform(0.96, 1.04, 3))  # CP2K is much slower in a sheared cell.
    cell = shape * np.cbrt(MOLECULES * MOLECULE_VOLUME / density / np.linalg.det(shape))
    cell = cell.round(6)
    sites = np.array(list(itertools.product(range(2), range(2), range(3)))) / (2, 2, 3)
    sites[:, :2] += sites[:, 2:] * 0.75  # Staggers the layers, which are the closest neighbours.
    positions = np.vstack(
        [site @ cell + molecule() @ np.linalg.qr(rng.standard_normal((3, 3)))[0] for site in sites]
    )
    model = WaterModel(cell, positions)
    # The distribution of positions does not depend on mass, and equal masses allow a long step.
    masses = np.full(len(ELEMENTS), 6.0)
    melt = Langevin(masses, temperature=900, timestep=0.5, damping_time=20)
    positions = next(melt.snapshots(model, positions, 2000, rng))
    dynamics = Langevin(masses, temperature, timestep=1.25, damping_time=500)
    for snapshot in itertools.islice(dynamics.snapshots(model, positions, 800, rng), 5, None):
        wrapped = (snapshot @ np.linalg.inv(cell)) % 1 @ cell
        yield wrapped.round(6), cell


def read_table(log: str, row: str) -> Array:
    """Return the last three numbers of each line that starts with the pattern `row`."""
    number = r"\s+(-?\d+\.\d+(?:E[-+]\d+)?)"
    return np.array(re.findall(rf"^\s*{row}{number * 3}$", log, re.MULTILINE), dtype=float)


def label(positions: Array, cell: Array) -> Labels:
    """Run CP2K, which fails if the density does not converge."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for file, keys, rows in ("cell.inc", "ABC", cell), ("atoms.inc", ELEMENTS, positions):
            lines = (f"{key} {x} {y} {z}\n" for key, (x, y, z) in zip(keys, rows, strict=True))
            (folder / file).write_text("".join(lines))
        (folder / "water.inp").write_text((HERE / "water.inp").read_text())
        log = subprocess.check_output(["cp2k.ssmp", "water.inp"], cwd=folder, text=True)
    energy = float(re.findall(r"ENERGY\| Total FORCE_EVAL.*\s(\S+)", log)[-1])
    forces = read_table(log, r"\d+\s+\d+\s+[OH]")
    # CP2K's stress has the sign of a pressure. Its eigenvectors follow, in rows that look alike.
    pressure = read_table(log, r"STRESS\|\s+[xyz]")[:3] * GIGAPASCAL
    return Labels(energy * HARTREE, forces * HARTREE / BOHR, pressure * np.linalg.det(cell))


def main() -> None:
    """Write water/validation.xyz and water/train.xyz."""
    (HERE / "water").mkdir(exist_ok=True)
    for seed, (split, count) in enumerate(FRAMES_PER_STATE.items()):
        runs = [
            trajectory(*state, np.random.default_rng([seed, index]))
            for index, state in enumerate(STATES)
        ]
        with (HERE / "water" / f"{split}.xyz").open("w") as file:
            # States take turns, so that the first frames of a file are a fair sample of it.
            for run in runs * count:
                positions, cell = next(run)
                write_frame(file, ELEMENTS, positions, cell, label(positions, cell))


if __name__ == "__main__":
    main()

"""Sample and label one ethanol molecule with GFN2-xTB."""

import itertools
from pathlib import Path

import numpy as np
from ase.build import molecule
from tblite.interface import Calculator

from sampling import BOHR, HARTREE, Array, Labels, Langevin, write_frame

HERE = Path(__file__).resolve().parent
ETHANOL = molecule("CH3CH2OH")
TEMPERATURES = [300, 500, 700, 900]  # One trajectory per temperature and file
FRAMES_PER_TEMPERATURE = {"validation": 25, "train": 125}


def label(positions: Array) -> Labels:
    """Return the energy and forces, from a fresh start so that they depend on nothing else."""
    calculator = Calculator("GFN2-xTB", ETHANOL.numbers, positions / BOHR)
    calculator.set("verbosity", 0)
    result = calculator.singlepoint()
    return Labels(float(result["energy"]) * HARTREE, -result["gradient"] * HARTREE / BOHR)


def main() -> None:
    """Write ethanol/validation.xyz and ethanol/train.xyz."""
    (HERE / "ethanol").mkdir(exist_ok=True)
    # The distribution of positions does not depend on mass, and equal masses allow a long step.
    masses = np.full(len(ETHANOL), 6.0)
    for seed, (split, count) in enumerate(FRAMES_PER_TEMPERATURE.items()):
        with (HERE / "ethanol" / f"{split}.xyz").open("w") as file:
            for temperature in TEMPERATURES:
                rng = np.random.default_rng([seed, temperature])
                dynamics = Langevin(masses, temperature, timestep=2.0, damping_time=200)
                run = dynamics.snapshots(lambda x: label(x).forces, ETHANOL.positions, 50, rng)
                for snapshot in itertools.islice(run, 10, 10 + count):
                    positions = (snapshot - snapshot.mean(axis=0)).round(6)
                    write_frame(file, list(ETHANOL.symbols), positions, None, label(positions))


if __name__ == "__main__":
    main()

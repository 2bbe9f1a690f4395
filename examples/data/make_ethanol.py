"""Sample and label one ethanol molecule with GFN2-xTB."""

import itertools
from pathlib import Path

import numpy as np
from ase.build import molecule
from ase.io import iread
from tblite.interface import Calculator, Result

from sampling import BOHR, HARTREE, Array, Labels, Langevin, write_frame

HERE = Path(__file__).resolve().parent
ETHANOL = molecule("CH3CH2OH")
TEMPERATURES = [300, 500, 700, 900]  # One trajectory per temperature and file
FRAMES_PER_TEMPERATURE = {"validation": 25, "train": 125}
FIELD = 1e-3  # Atomic units, for the polarizability
DOS_ENERGIES = np.arange(-22.0, 10.0)  # eV
DOS_WIDTH = 1.0  # eV, the deviation of each level's Gaussian


def solve(positions: Array, field: Array | None = None) -> Result:
    """Run one calculation, from a fresh start so that it depends on nothing else."""
    calculator = Calculator("GFN2-xTB", ETHANOL.numbers, positions / BOHR)
    calculator.set("verbosity", 0)
    if field is not None:
        calculator.set("accuracy", 0.01)
        calculator.add("electric-field", field.tolist())
    return calculator.singlepoint()


def label(positions: Array) -> Labels:
    """Return the energy and forces."""
    result = solve(positions)
    return Labels(float(result["energy"]) * HARTREE, -result["gradient"] * HARTREE / BOHR)


def properties(positions: Array) -> dict[str, Array]:
    """Return the dipole (e Å), polarizability (Å³), density of states (1/eV) and gap (eV)."""
    result = solve(positions, np.zeros(3))
    changes = [
        solve(positions, field)["dipole"] - solve(positions, -field)["dipole"]
        for field in FIELD * np.eye(3)
    ]
    response = np.array(changes) / (2 * FIELD) * BOHR**3
    levels = result["orbital-energies"] * HARTREE
    occupied = result["orbital-occupations"] > 1
    peaks = np.exp(-0.5 * ((DOS_ENERGIES[:, None] - levels) / DOS_WIDTH) ** 2)
    return {
        "dipole": result["dipole"] * BOHR,
        "polarizability": (response + response.T) / 2,
        "dos": 2 * peaks.sum(axis=1) / (DOS_WIDTH * np.sqrt(2 * np.pi)),
        "gap": np.array([levels[~occupied].min() - levels[occupied].max()]),
    }


def write_properties(split: str) -> None:
    """Label every second frame of ethanol/SPLIT.xyz, into ethanol_properties/SPLIT.xyz."""
    (HERE / "ethanol_properties").mkdir(exist_ok=True)
    with (HERE / "ethanol_properties" / f"{split}.xyz").open("w") as file:
        for atoms in iread(HERE / "ethanol" / f"{split}.xyz", "::2"):
            fields = [
                name + '="' + " ".join(f"{value:.5f}" for value in values.flat) + '"'
                for name, values in properties(atoms.positions).items()
            ]
            print(len(atoms), " ".join(fields), sep="\n", file=file)
            for element, position in zip(atoms.symbols, atoms.positions, strict=True):
                print(element, *(f"{value:10.6f}" for value in position), file=file)


def main() -> None:
    """Write validation.xyz and train.xyz, in ethanol/ and in ethanol_properties/."""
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
        write_properties(split)


if __name__ == "__main__":
    main()

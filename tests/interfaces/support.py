"""What the tests share: the programs, small inputs, and `deepwell test` as the reference."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import ase.io
import numpy as np
import pytest
from ase.calculators.singlepoint import SinglePointCalculator

from deepwell.programs import DEEPWELL

ROOT = Path(__file__).parents[2]
PROGRAMS = Path(sys.executable).parent
WATER = ROOT / "examples/data/water/validation.xyz"

SE_E2_A = {"type": "se_e2_a", "sel": [40, 70], "rcut": 4.0, "neuron": [4, 8], "axis_neuron": 4}
DPA3 = {
    "type": "dpa3",
    "repflow": {
        **{"e_rcut": 4.0, "e_rcut_smth": 3.0, "e_sel": 80, "a_rcut": 2.2, "a_rcut_smth": 1.5},
        **{"a_sel": 24, "n_dim": 8, "e_dim": 4, "a_dim": 4, "axis_neuron": 2, "nlayers": 3},
        "smooth_edge_update": True,
        "update_residual": 0.5,
    },
}


def training_input(descriptor=SE_E2_A, *, seed=1, steps=3, data=WATER, types=("O", "H"), **fitting):
    return {
        "model": {
            "type_map": list(types),
            "descriptor": descriptor | {"seed": seed},
            "fitting_net": {"neuron": [16, 16], "seed": seed, **fitting},
        },
        "learning_rate": {"start_lr": 0.01, "stop_lr": 0.0005, "decay_steps": 1 + steps // 20},
        "loss": {"start_pref_f": 10, "start_pref_v": 1, "limit_pref_v": 1},
        "training": {
            "training_data": {"systems": str(data), "batch_size": 2},
            "numb_steps": steps,
            "seed": seed,
        },
    }


def run(*command, folder, fails=False):
    """Return the log of a command, which must end as expected."""
    done = subprocess.run(
        list(map(str, command)),
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=240,
    )
    assert (done.returncode != 0) == fails, done.stdout
    return done.stdout


def shared_path(relative):
    if "DEEPWELL_SHARED" not in os.environ:
        pytest.skip("DEEPWELL_SHARED is not set")
    return Path(os.environ["DEEPWELL_SHARED"], relative)


def water(sheared=False):
    """72 atoms, in a cell that LAMMPS can take as it is."""
    atoms = ase.io.read(WATER, 0).repeat((2, 1, 1))
    if sheared:
        shear = [[0, 0, 0], [1.1, 0, 0], [-0.7, 0.9, 0]]
        atoms.set_cell(atoms.cell.array + shear, scale_atoms=True)
    atoms.rattle(0.02, seed=1)
    atoms.wrap()
    return atoms


def types_of(atoms):
    return [["O", "H"].index(symbol) for symbol in atoms.symbols]


@dataclass
class Results:
    energy: float
    forces: np.ndarray  # [atom, 3]
    virial: np.ndarray  # [3, 3]

    def __sub__(self, other):
        return Results(
            self.energy - other.energy, self.forces - other.forces, self.virial - other.virial
        )

    def assert_equal(self, other, tolerance=1e-8):
        assert np.abs(other.forces).max() > 1e-3
        difference = self - other
        assert abs(difference.energy) < tolerance
        assert np.abs(difference.forces).max() < tolerance
        assert np.abs(difference.virial).max() < tolerance


def by_deepwell_test(model, atoms, folder):
    """Return what `deepwell test` predicts. The frame is written in full precision."""
    system = folder / "system"
    (system / "set.000").mkdir(parents=True, exist_ok=True)
    names, types = np.unique(list(atoms.symbols), return_inverse=True)
    np.savetxt(system / "type.raw", types, "%d")
    np.savetxt(system / "type_map.raw", names, "%s")
    if not atoms.pbc.any():
        (system / "nopbc").touch()
    labels = {"energy": np.zeros(1), "force": 0 * atoms.positions, "virial": np.zeros(9)}
    for name, values in (labels | {"coord": atoms.positions, "box": atoms.cell.array}).items():
        np.save(system / "set.000" / name, values.reshape(1, -1))
    run(DEEPWELL, "test", "-m", model, "-s", system, "-d", "detail", folder=folder)
    energy, forces, virial = (np.loadtxt(folder / f"detail.{name}.out") for name in "efv")
    return Results(energy[1], forces[:, 3:], virial[9:].reshape(3, 3))


def labelled(atoms, calculator):
    atoms.calc = calculator
    results = {
        name: calculator.get_property(name, atoms) for name in ("energy", "forces", "stress")
    }
    atoms.calc = SinglePointCalculator(atoms, **results)
    return atoms

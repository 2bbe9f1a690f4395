"""Small models, trained once for all tests."""

import os
import signal

import ase.io
import numpy as np
import pytest
from ase.build import bulk
from ase.calculators.emt import EMT

import deepwell
from support import DPA3, SE_E2_A, WATER, labelled, training_input

os.environ["OMP_NUM_THREADS"] = "1"
# The background job of a shell, and all that it starts, would ignore Ctrl-C.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def trained(tmp_path_factory):
    def train(config):
        return deepwell.train(config, folder=tmp_path_factory.mktemp("model"), verbose=False)

    return train


@pytest.fixture(scope="session")
def models(trained):
    """Of O and H."""
    swapped = SE_E2_A | {"sel": SE_E2_A["sel"][::-1]}
    return {
        "se_e2_a": trained(training_input()),
        "other se_e2_a": trained(training_input(seed=2, types=("H", "O"), descriptor=swapped)),
        "dpa3": trained(training_input(DPA3)),
    }


@pytest.fixture(scope="session")
def model_with_parameters(trained, tmp_path_factory):
    """Of O and H, with one fparam and one aparam."""
    frames = ase.io.read(WATER, ":4")
    rng = np.random.default_rng(1)
    for frame in frames:
        frame.info["fparam"] = rng.uniform(0, 600)
        frame.arrays["aparam"] = rng.uniform(0, 0.2, len(frame))
    data = tmp_path_factory.mktemp("data") / "water.xyz"
    ase.io.write(data, frames)
    return trained(training_input(data=data, numb_fparam=1, numb_aparam=1))


@pytest.fixture(scope="session")
def copper(trained, tmp_path_factory):
    """Good enough to keep a crystal: it has learnt ASE's effective medium theory."""
    rng = np.random.default_rng(1)
    frames = []
    for _ in range(100):
        atoms = bulk("Cu", cubic=True, a=3.59)
        atoms.set_cell(atoms.cell @ (np.eye(3) + rng.normal(0, 0.025, (3, 3))), scale_atoms=True)
        atoms.rattle(0.04, rng=rng)
        frames.append(labelled(atoms, EMT()))
    data = tmp_path_factory.mktemp("data") / "copper.xyz"
    ase.io.write(data, frames)
    descriptor = {"type": "se_e2_a", "sel": [60], "rcut": 4.6, "neuron": [8, 16], "axis_neuron": 4}
    return trained(training_input(descriptor, steps=1500, data=data, types=["Cu"]))

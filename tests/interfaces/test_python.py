import os
import pickle
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ase.data import atomic_masses, atomic_numbers
from numpy.testing import assert_allclose

import deepwell
from deepwell import infer
from support import Results, by_deepwell_test, run, shared_path, training_input, types_of, water


def reference_case(name, system, file="model.dp"):
    """Return DeePMD-kit's model, the arguments for a system, and a reader of its labels."""
    case = shared_path("reference/models") / name
    model = infer.DeepEval(case / file)
    folder = case / "expected" / system

    def read(label):
        path = folder / "set.000" / f"{label}.npy"
        return np.load(path) if path.exists() else None

    names = (folder / "type_map.raw").read_text().split()
    types = [model.get_type_map().index(names[at]) for at in np.loadtxt(folder / "type.raw", int)]
    cells = None if (folder / "nopbc").exists() else read("box")
    inputs = {name: read(name) for name in ("fparam", "aparam", "spin")}
    return model, {"coords": read("coord"), "cells": cells, "atom_types": types, **inputs}, read


def assert_same(found, expected):
    assert_allclose(found.reshape(expected.shape), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("system", ["thin", "cluster"])
@pytest.mark.parametrize(
    ("name", "file"),
    [("se_e2_a", "model.yaml"), ("se_e2_a_fparam_aparam", "model.dp"), ("dpa3", "model.pt")],
)
def test_a_potential_gives_the_numbers_and_shapes_of_deepmd(name, file, system):
    model, arguments, read = reference_case(name, system, file)
    assert type(model) is deepwell.DeepPot
    predicted = model.eval(**arguments, atomic=True)
    atoms = len(arguments["atom_types"])
    shapes = [(2, 1), (2, atoms, 3), (2, 9), (2, atoms, 1), (2, atoms, 9)]
    assert [values.shape for values in predicted] == shapes
    labels = ["energy", "force", "virial", "atom_ener", "atom_virial"]
    for values, label in zip(predicted, labels, strict=True):
        assert_same(values, read(label))
    assert_same(model.eval_descriptor(**arguments), read("descriptor"))


@pytest.mark.parametrize(("name", "label"), [("dipole", "dipole"), ("polar", "polarizability")])
def test_tensors_equal_those_of_deepmd(name, label):
    model, arguments, read = reference_case(name, "thin")
    assert_same(model.eval(**arguments, atomic=False), read(label))
    assert_same(model.eval(**arguments).sum(axis=1), read(label))
    with pytest.raises(deepwell.Error, match=f"needs {type(model).__name__}"):
        deepwell.DeepPot(model.model_file)


def test_the_other_heads_equal_those_of_deepmd():
    model, arguments, read = reference_case("dos", "thin")
    total, atomic = model.eval(**arguments, atomic=True)
    assert_same(total, read("dos"))
    assert atomic.shape[2] == model.get_numb_dos()

    model, arguments, read = reference_case("property", "thin")
    assert_same(*model.eval(**arguments), read(model.get_var_name()))

    model, arguments, read = reference_case("spin", "thin")
    _, forces, _, magnetic, mask = model.eval(**arguments)
    assert_same(forces, read("force"))
    assert_same(magnetic, read("force_mag"))
    assert mask[0, :, 0].tolist() == [model.use_spin[kind] for kind in arguments["atom_types"]]


def test_eval_equals_deepwell_test_and_survives_pickling(models, tmp_path):
    atoms = water(sheared=True)
    model = pickle.loads(pickle.dumps(deepwell.DeepPot(models["se_e2_a"])))
    energy, forces, virial = model.eval(atoms.positions, atoms.cell.array, types_of(atoms))
    expected = by_deepwell_test(models["se_e2_a"], atoms, tmp_path)
    Results(energy.item(), forces[0], virial.reshape(3, 3)).assert_equal(expected)


def test_frames_may_differ_in_types_and_have_absent_atoms(model_with_parameters):
    model = deepwell.DeepPot(model_with_parameters)
    atoms = water()[:6]
    types = np.array([types_of(atoms), [-1, *types_of(atoms)[1:]]])
    aparam = np.linspace(0, 0.2, 6)
    coords = [atoms.positions, atoms.positions]
    both = model.eval(coords, None, types, fparam=[300], aparam=aparam, mixed_type=True)
    alone = model.eval(atoms.positions[1:], None, types[1, 1:], fparam=300, aparam=aparam[1:])
    assert_same(both[0][1], alone[0][0])
    assert_same(both[1][1], np.vstack([[0, 0, 0], alone[1][0]]))
    assert abs(both[0][0] - both[0][1]) > 1e-3


def test_bad_arguments_are_named(models, model_with_parameters, tmp_path):
    model = deepwell.DeepPot(models["se_e2_a"])
    pair = [[0, 0, 0], [1, 0, 0]]
    with pytest.raises(ValueError, match="coords has 6 numbers"):
        model.eval(pair, None, [0, 1, 1])
    with pytest.raises(ValueError, match="whole numbers"):
        model.eval(pair, None, [0, 0.5])
    with pytest.raises(ValueError, match="takes no fparam"):
        model.eval(pair, None, [0, 1], fparam=[1])
    with pytest.raises(deepwell.Error, match="has type 2"):
        model.eval(pair, None, [0, 2])
    with pytest.raises(deepwell.Error, match="frame 600: atoms 0 and 1 coincide"):
        model.eval([pair] * 600 + [[pair[0]] * 2], None, [0, 1])
    with pytest.raises(deepwell.Error, match="needs fparam"):
        deepwell.DeepPot(model_with_parameters).eval(pair, None, [0, 1], aparam=0)
    with pytest.raises(deepwell.Error, match="CUDA"):
        deepwell.DeepPot(models["se_e2_a"], device="cuda:999")
    model.close()
    with pytest.raises(deepwell.Error, match="closed"):
        model.eval(pair, None, [0, 1])
    (tmp_path / "broken.yaml").write_text("model: [1, 2")
    with pytest.raises(deepwell.Error, match=r"broken\.yaml"):
        deepwell.DeepPot(tmp_path / "broken.yaml")


def test_threads_share_a_model(models):
    model = deepwell.DeepPot(models["dpa3"])
    atoms = water()

    def energy(scale):
        return model.eval(atoms.positions * scale, atoms.cell * scale, types_of(atoms))[0].item()

    scales = np.linspace(1, 1.1, 12)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(energy, scales)) == list(map(energy, scales))


def test_a_long_eval_lets_other_threads_run_and_stops_at_ctrl_c(models):
    model = deepwell.DeepPot(models["dpa3"])
    atoms = water()
    frames = np.broadcast_to(atoms.positions, (20_000, len(atoms), 3))
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    start = time.perf_counter()
    with pytest.raises(KeyboardInterrupt):
        model.eval(frames, atoms.cell.array, types_of(atoms))
    assert time.perf_counter() - start < 10


def test_eval_releases_the_gil(models):
    model = deepwell.DeepPot(models["dpa3"])
    atoms = water().repeat((3, 4, 4))  # One frame is one call into the library.
    with ThreadPoolExecutor(1) as pool:
        start = last = time.perf_counter()
        longest_wait = 0
        job = pool.submit(model.eval, atoms.positions, atoms.cell.array, types_of(atoms))
        while not job.done():
            time.sleep(0.001)
            longest_wait = max(longest_wait, time.perf_counter() - last)
            last = time.perf_counter()
    assert np.isfinite(job.result()[0])
    assert longest_wait < (last - start) / 2


def test_train_stops_at_ctrl_c_with_a_checkpoint_to_go_on_from(tmp_path):
    config = training_input(steps=10**6)
    script = f"import deepwell; deepwell.train({config!r})"
    with subprocess.Popen(
        [sys.executable, "-c", script], cwd=tmp_path, stderr=subprocess.PIPE, text=True
    ) as process:
        next(line for line in process.stderr if "trn:" in line)
        process.send_signal(signal.SIGINT)
        assert "KeyboardInterrupt" in process.stderr.read()
    (checkpoint,) = tmp_path.glob("model.ckpt-*.dw")
    steps = int(checkpoint.stem.split("-")[1]) + 2
    last = deepwell.train(training_input(steps=steps), folder=tmp_path, restart=checkpoint)
    assert last.read_bytes() == (tmp_path / f"model.ckpt-{steps}.dw").read_bytes()


def test_train_raises_the_error_of_the_program(tmp_path):
    with pytest.raises(deepwell.Error, match="neuron"):
        deepwell.train(training_input(neurons=[4]), folder=tmp_path)


def test_the_package_runs_the_program_and_needs_no_other_framework(tmp_path):
    assert deepwell.__version__ in run(
        sys.executable, "-m", "deepwell", "--version", folder=tmp_path
    )
    script = "import sys, deepwell.calculator; print(*sys.modules)"
    assert not {"torch", "tensorflow"} & set(run(sys.executable, "-c", script, folder=".").split())


def test_the_masses_are_those_of_the_elements(trained):
    names = [name for name, number in atomic_numbers.items() if 0 < number <= 103]
    descriptor = {"type": "se_atten", "sel": 60, "rcut": 3.0, "neuron": [4], "axis_neuron": 2}
    model = deepwell.DeepPot(trained(training_input(descriptor, steps=1, types=names)))
    assert_allclose([kind.mass for kind in model._info.types], atomic_masses[1:104], rtol=1.1e-3)

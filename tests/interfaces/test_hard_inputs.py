"""The hard inputs through `DeepPot` and ASE's calculator. NumPy and ASE read the files."""

import io
import json
from collections import defaultdict

import ase.io
import numpy as np
import pytest
from ase import Atoms
from ase.stress import voigt_6_to_full_3x3_stress
from numpy.testing import assert_allclose

import deepwell
from deepwell.calculator import DP
from support import shared_path


def cases_with(key):
    """Return the folder and the description of each case that has the key."""
    files = sorted(shared_path("reference/hard-inputs").glob("*/case.json"))
    cases = [(file.parent, json.loads(file.read_text())) for file in files]
    return [(folder, case) for folder, case in cases if key in case]


def predict_sets(folder, model):
    """Yield the atoms, labels and predictions of each frame in DeePMD-kit's layout."""
    for part in sorted(folder.glob("**/set.*")):
        system = part.parent
        arrays = {file.stem: np.load(file) for file in part.glob("*.npy")}
        types = arrays.get("real_atom_types", np.loadtxt(system / "type.raw", int, ndmin=1))
        names = model.get_type_map() + (system / "type_map.raw").read_text().split()
        numbers = [names.index(name) for name in names[model.get_ntypes() :]]
        types = np.array([*numbers, -1])[types]
        cells = None if (system / "nopbc").exists() else arrays["box"]
        energy, force, virial = model.eval(arrays["coord"], cells, types)
        for at, is_real in enumerate(np.broadcast_to(types >= 0, force.shape[:2])):
            labels = {name: values[at] for name, values in arrays.items()}
            labels["force"] = labels["force"].reshape(-1, 3)[is_real]
            predicted = {"energy": energy[at], "force": force[at][is_real], "virial": virial[at]}
            yield is_real.sum(), labels, predicted


def predict_xyz(folder, calculator):
    """The same for XYZ files."""
    for file in sorted(folder.glob("*.xyz")):
        # Under its own key, ASE takes no stress of six numbers.
        text = file.read_text().replace("stress=", "Stress=")
        for atoms in ase.io.read(io.StringIO(text), ":", "extxyz"):
            given = atoms.info | atoms.arrays | (atoms.calc.results if atoms.calc else {})
            given = {key.lower().removeprefix("ref_"): value for key, value in given.items()}
            labels = {
                "energy": given.get("energy", given.get("totenergy")),
                "force": given.get("forces", given.get("force")),
            }
            if "stress" in given:
                stress = given["stress"]
                stress = voigt_6_to_full_3x3_stress(stress) if len(stress) == 6 else stress
                labels["virial"] = -atoms.get_volume() * stress
            elif "virial" in given:
                labels["virial"] = given["virial"]
            calculator.calculate(atoms)
            yield len(atoms), labels, calculator.results | {"force": calculator.results["forces"]}


def root_mean_squares(folder):
    """Per atom for energy and virial, as `test` has them."""
    calculator = DP(folder / "model.dp")
    errors = defaultdict(list)
    for atoms, labels, predicted in [
        *predict_sets(folder, calculator.dp),
        *predict_xyz(folder, calculator),
    ]:
        for name in {"energy", "force", "virial"} & labels.keys():
            error = np.ravel(predicted[name]) - np.ravel(labels[name])
            errors[name].extend(error / (1 if name == "force" else atoms))
    return {name: np.sqrt(np.mean(np.square(values))) for name, values in errors.items()}


def test_hard_inputs_give_the_right_errors():
    exact, off = cases_with("zero_error"), cases_with("rmse")
    assert len(exact) + len(off) >= 18
    for folder, case in exact:
        found = root_mean_squares(folder)
        assert max(found[name] for name in case["labels"]) < 1e-8, folder
    for folder, case in off:
        found = root_mean_squares(folder)
        assert {name: found[name] for name in case["rmse"]} == pytest.approx(case["rmse"]), folder


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("flat-cell", "frame 1: .* flat"),
        ("zero-box", "frame 0: .* zero"),
        ("unknown-element", "has type"),
    ],
)
def test_hard_geometry_is_refused(name, words):
    with pytest.raises(deepwell.Error, match=words):
        root_mean_squares(shared_path("reference/hard-inputs") / name)


def test_train_refuses_hard_inputs_with_their_cause(tmp_path):
    cases = [(folder, case) for folder, case in cases_with("refuse") if case["args"][0] == "train"]
    assert cases
    for folder, case in cases:
        with pytest.raises(deepwell.Error) as refusal:
            deepwell.train(folder / "input.json", folder=tmp_path, verbose=False)
        assert all(word in str(refusal.value) for word in case["refuse"])


@pytest.mark.parametrize("name", ["se_e2_a", "dpa3"])
@pytest.mark.parametrize("seed", range(8))
def test_a_repeated_skewed_unwrapped_and_shuffled_frame_keeps_its_values(models, name, seed):
    rng = np.random.default_rng(seed)
    count = rng.integers(1, 5)
    corners = rng.permutation(np.indices((2, 2, 2)).reshape(3, 8).T)[:count]
    hard = Atoms(
        rng.choice(["O", "H"], count).tolist(),
        scaled_positions=corners / 2 + rng.uniform(0, 0.1, (count, 3)),
        cell=np.diag(rng.uniform(3, 6, 3)) + rng.uniform(-0.3, 0.3, (3, 3)),
        pbc=rng.permutation(np.arange(3) < seed % 4),
    )
    hard.set_tags(np.arange(count))
    plain = hard.copy()  # Vacuum stands for each open direction.
    plain.set_cell(hard.cell * np.where(hard.pbc, 1, 10)[:, np.newaxis])
    plain.pbc = True

    hard = hard.repeat(np.where(hard.pbc, rng.integers(1, 3, 3), 1))
    first, second, third = rng.permutation(3)
    if hard.pbc[first] and hard.pbc[second]:
        hard.cell[first] += rng.integers(-50, 50) * hard.cell[second]
    hard.cell[third] *= -1
    hard.positions += (rng.integers(-10, 10, (len(hard), 3)) * hard.pbc) @ hard.cell
    hard.positions += rng.uniform(-400, 400, 3)
    hard = hard[rng.permutation(len(hard))]

    expected, found = DP(models[name]), DP(models[name])
    expected.calculate(plain)
    found.calculate(hard)
    for label in ("energy", "virial"):
        per_atom = found.results[label] / len(hard)
        assert_allclose(per_atom, expected.results[label] / count, rtol=0, atol=1e-8)
    forces = expected.results["forces"][hard.get_tags()]
    assert_allclose(found.results["forces"], forces, rtol=0, atol=1e-8)

"""Compares Deepwell with an installed DeePMD-kit, over many options and in both directions.

Run it with the Python that has deepmd-kit and torch:

    python benchmarks/parity.py --deepwell build/bin/deepwell [--frozen] [CASE ...]

For each case of tests/support/model_cases.json, DeePMD-kit makes a model with random weights, and
Deepwell has to reproduce its energies, forces and virials from each file form. Then Deepwell
trains and exports a model, and DeePMD-kit has to reproduce that one.
"""

import argparse
import copy
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import torch
from deepmd.dpmodel.utils.serialization import load_dp_model, save_dp_model
from deepmd.pt.model.model import BaseModel, get_model
from deepmd.pt.train.wrapper import ModelWrapper
from deepmd.pt_expt.model.model import BaseModel as ExportableModel
from deepmd.utils.argcheck import model_args

CASES = Path(__file__).parents[1] / "tests/support/model_cases.json"
TOLERANCE = 1e-10
ELEMENTS = ["O", "H", "Cu"]
ATOMS = 14
FRAMES = 2
NOT_IN_PYTORCH = {
    "se_e2_a type embedding": "only TensorFlow has it",
    "se_a_ebd_v2": "only TensorFlow has it",
    "hybrid smooth": "its own model fails on the list in se_atten_v2's sel",
}

Settings = dict[str, Any]
Arrays = dict[str, Any]


def merged(base: Settings, patch: Settings) -> Settings:
    result = copy.deepcopy(base)
    for key, value in patch.items():
        nested = isinstance(value, dict) and isinstance(result.get(key), dict)
        result[key] = merged(result[key], value) if nested else value
    return result


def read_cases() -> dict[str, Settings]:
    """A case may extend an earlier one, which it names under "_like"."""
    cases: dict[str, Settings] = {}
    for name, case in json.loads(CASES.read_text()).items():
        start = {"type_map": ELEMENTS, "fitting_net": {"neuron": [8, 8], "precision": "float64"}}
        cases[name] = merged(cases.get(case.pop("_like", ""), start), case)
    return cases


def is_dpa4(settings: Settings) -> bool:
    """The PyTorch back end cannot script it, and leaves its portable form to pt_expt."""
    return settings.get("type") == "dpa4"


def random_frames(rng: np.random.Generator) -> Arrays:
    """Atoms near the points of a grid, in a small triclinic cell."""
    cell = np.array([[5.6, 0, 0], [0.7, 5.9, 0], [-0.4, 0.6, 5.3]])
    grid = np.indices((3, 3, 3)).reshape(3, -1).T
    points = np.array([rng.permutation(grid)[:ATOMS] for _ in range(FRAMES)])
    return {
        "coord": (points + rng.uniform(-0.2, 0.2, points.shape)) / 3 @ cell,
        "box": np.array([cell] * FRAMES),
        "type": rng.permutation(np.arange(ATOMS) % len(ELEMENTS)),
        "charge_spin": np.array([[-1.0, 2.0], [3.0, 1.0]]),
        "fparam": rng.normal(size=(FRAMES, 1)),
    }


def label(model: Any, frames: Arrays, folder: Path) -> None:
    """Writes the frames as a system, with the model's predictions as labels."""
    extras = {}
    if model.get_dim_fparam() > 0:
        extras["fparam"] = torch.tensor(frames["fparam"])
    if model.has_chg_spin_ebd():
        extras["charge_spin"] = torch.tensor(frames["charge_spin"])
    types = torch.tensor(frames["type"]).expand(FRAMES, -1)
    predicted = model(torch.tensor(frames["coord"]), types, torch.tensor(frames["box"]), **extras)
    labels = {key: predicted[key].detach().numpy() for key in ("energy", "force", "virial")}

    (folder / "set.000").mkdir(parents=True, exist_ok=True)
    np.savetxt(folder / "type.raw", frames["type"], fmt="%d")
    (folder / "type_map.raw").write_text("\n".join(ELEMENTS))
    for key, values in (frames | labels).items():
        if key != "type":
            np.save(folder / "set.000" / key, values.reshape(FRAMES, -1))


def randomise(model: Any, rng: np.random.Generator) -> None:
    """Moves every weight, also those that start at 0 or 1, and gives each type statistics."""
    with torch.no_grad():
        for weight in model.parameters():
            weight += torch.tensor(rng.normal(0, 0.1, tuple(weight.shape)))
        for name, buffer in model.named_buffers():
            if buffer.numel() == 0:  # DPA-4 has no environment statistics.
                continue
            by_type = torch.tensor(rng.uniform(1, 2, (len(ELEMENTS), 1, 1)))
            if name.endswith(".mean"):
                buffer[..., :1] = 0.02 * by_type
            elif name.endswith(".stddev"):
                buffer[...] = 0.1 * by_type
                buffer[..., :1] *= 1.5
            elif name.endswith(("out_bias", "bias_atom_e", "case_embd")):
                buffer += torch.tensor(rng.normal(size=tuple(buffer.shape)))


class Deepwell:
    def __init__(self, command: Path, folder: Path) -> None:
        self.command = command.resolve()
        self.folder = folder

    def run(self, *arguments: str) -> str:
        done = subprocess.run(
            [self.command, *arguments], cwd=self.folder, capture_output=True, text=True, check=False
        )
        if done.returncode != 0:
            raise RuntimeError(done.stderr.strip().splitlines()[-1])
        return done.stdout + done.stderr

    def error(self, model: str) -> float:
        """The largest of the errors in energy, force and virial on the folder `system`."""
        log = self.run("test", "-m", model, "-s", "system")
        return float(np.max([float(number) for number in re.findall(r"RMSE +: (\S+)", log)]))


def check_import(
    settings: Settings, frames: Arrays, deepwell: Deepwell, frozen: bool
) -> dict[str, float]:
    if is_dpa4(settings):  # DeePMD-kit wants its exclusions in both places.
        excluded = settings["descriptor"].get("exclude_types", [])
        settings = settings | {"pair_exclude_types": excluded}
    arguments = model_args()
    settings = arguments.normalize_value(settings, trim_pattern="_*")
    arguments.check_value(settings, strict=True)
    model = get_model(copy.deepcopy(settings))
    randomise(model, np.random.default_rng(1))
    label(model.eval(), frames, deepwell.folder / "system")

    files = ["peer.dp", "peer.pt"]
    save_dp_model(str(deepwell.folder / "peer.dp"), {"model": model.serialize()})
    torch.save(
        {"model": ModelWrapper(model, None, settings).state_dict()}, deepwell.folder / "peer.pt"
    )
    if frozen and not is_dpa4(settings):
        torch.jit.save(torch.jit.script(model), deepwell.folder / "peer.pth")
        files.append("peer.pth")
    return {file: deepwell.error(file) for file in files}


def check_export(settings: Settings, frames: Arrays, deepwell: Deepwell) -> dict[str, float]:
    training = {
        "model": settings | {"truncate_neighbors": True},
        "learning_rate": {"start_lr": 0.01, "stop_lr": 0.005},
        "training": {"training_data": {"systems": "system", "batch_size": 1}, "numb_steps": 4},
    }
    (deepwell.folder / "input.json").write_text(json.dumps(training))
    deepwell.run("train", "input.json")
    try:
        deepwell.run("convert-backend", "model.ckpt.dw", "export.dp")
    except RuntimeError as error:
        if "depends on the order of the atoms" not in str(error):
            raise
        return {}
    tree = load_dp_model(str(deepwell.folder / "export.dp"))
    reader = ExportableModel if is_dpa4(settings) else BaseModel
    label(reader.deserialize(tree["model"]).eval(), frames, deepwell.folder / "system")
    return {"export": deepwell.error("model.ckpt.dw")}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--deepwell", type=Path, default=Path("build/bin/deepwell"))
    parser.add_argument("--frozen", action="store_true", help="also try .pth files, which is slow")
    parser.add_argument("cases", nargs="*", help="beginnings of the cases' names; by default all")
    arguments = parser.parse_args()

    frames = random_frames(np.random.default_rng(0))
    failures = 0
    for name, settings in read_cases().items():
        if not name.startswith(tuple(arguments.cases) or ""):
            continue
        if name in NOT_IN_PYTORCH:
            print(f"{'-':6} {name:28} not compared: {NOT_IN_PYTORCH[name]}")
            continue
        with tempfile.TemporaryDirectory() as folder:
            deepwell = Deepwell(arguments.deepwell, Path(folder))
            try:
                errors = check_import(settings, frames, deepwell, arguments.frozen)
                errors |= check_export(settings, frames, deepwell)
                agrees = all(error < TOLERANCE for error in errors.values())
                report = ", ".join(f"{form} {error:.0e}" for form, error in errors.items())
            except Exception as error:  # Either program's failure counts against this case alone.
                agrees, report = False, f"{type(error).__name__}: {error}"
        failures += not agrees
        print(f"{'ok' if agrees else 'FAILED':6} {name:28} {report}", flush=True)
    return min(failures, 1)


if __name__ == "__main__":
    sys.exit(main())

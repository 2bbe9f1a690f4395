"""The models and data that speed.py times."""

import itertools
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from programs import prepare_input

BLOCKS = 2  # Timed, after one of warm-up.
BOTH = ("tf", "pt")
STANDARD = "se_e2_a/input.json"
SHARED_FITTING = "se_atten_compressible/input.json"


@dataclass(frozen=True)
class Workload:
    """One of DeePMD-kit's water examples, perhaps changed, and how to time it."""

    example: str
    block: int  # Steps, and frames, in a timed block.
    backends: tuple[str, ...] = ("pt",)
    precision: str | None = None
    targets: tuple[float, float] = (3, 3)  # Ratios, for a step and for a frame.
    compressed: bool = False  # Whether the peer's model is, and is also timed on larger cells.
    data: str | None = None  # An XYZ file in place of the water.
    batch: int = 1
    changes: dict[str, dict[str, Any]] = field(default_factory=dict)  # By part of the model.


def widths(embedding: int, axes: int, fitting: int) -> dict[str, dict[str, Any]]:
    """Return the changes that give the standard model another size."""
    layers = [embedding // 4, embedding // 2, embedding]
    return {
        "descriptor": {"neuron": layers, "axis_neuron": axes},
        "fitting_net": {"neuron": [fitting] * 3},
    }


WORKLOADS = {
    "se_e2_a": Workload(STANDARD, 20, BOTH, "float64", (8, 5), compressed=True),
    "se_e2_a, float32": Workload(STANDARD, 20, BOTH, "float32", (8, 8), compressed=True),
    "se_atten_v2": Workload(SHARED_FITTING, 10, BOTH, "float64", (8, 5), compressed=True),
    "se_atten_v2, float32": Workload(SHARED_FITTING, 10, BOTH, "float32", (8, 8), compressed=True),
    "DPA-1": Workload("se_atten/input.json", 1, targets=(4, 4)),
    "DPA-2": Workload("dpa2/input_torch_medium.json", 1, targets=(4, 4)),
    "DPA-3": Workload("dpa3/input_torch_dynamic.json", 1, targets=(4, 4)),
    "DPA-4": Workload("dpa4/input.json", 1, targets=(4, 4)),
    "se_e2_r": Workload("se_e2_r/input.json", 20, BOTH),
    "se_e3": Workload("se_e3/input.json", 2, BOTH),
    "se_e3_tebd": Workload("se_e3_tebd/input_torch.json", 4),
    "hybrid": Workload("hybrid/input.json", 20, BOTH),
    "se_e2_a, narrow": Workload(STANDARD, 20, BOTH, changes=widths(32, 8, 64)),
    "se_e2_a, wide": Workload(STANDARD, 4, BOTH, changes=widths(128, 32, 512)),
    "se_e2_a, batch of 8": Workload(STANDARD, 2, BOTH, batch=8),
    "se_e2_a, molecule": Workload(STANDARD, 50, BOTH, data="acetylacetone", batch=3),
    "se_e2_a, PbTe": Workload(STANDARD, 8, BOTH, data="lead-telluride"),
    "se_atten_v2, alloys": Workload(SHARED_FITTING, 20, BOTH, data="high-entropy-alloys"),
    "se_atten_v2, 83 elements": Workload(SHARED_FITTING, 20, BOTH, data="gold-compounds", batch=4),
}


def timed_input(workload: Workload, examples: Path) -> dict[str, Any]:
    """Return the input, on the water, cut to a few blocks of steps and without validation."""
    config = prepare_input(examples / workload.example, workload.precision)
    for part, changes in workload.changes.items():
        config["model"][part] |= changes
    training = config["training"]
    for key in ("validation_data", "save_dir"):
        training.pop(key, None)
    training["training_data"]["batch_size"] = workload.batch
    training |= {"numb_steps": (1 + BLOCKS) * workload.block, "disp_freq": workload.block}
    return config


def use_xyz(config: dict[str, Any], xyz: Path, deepwell: str, folder: Path) -> Path:
    """Point the input at the file's frames, in a form that both programs read.

    Returns the system with the most frames. A system has one formula.
    """
    subprocess.run([deepwell, "convert", xyz, folder, "-v", "ERROR"], check=True)
    systems = sorted(types.parent for types in folder.rglob("type.raw"))
    config["model"]["type_map"] = (systems[0] / "type_map.raw").read_text().split()
    config["model"]["descriptor"]["sel"] = "auto"
    batch = config["training"]["training_data"]["batch_size"]
    config["training"]["training_data"]["systems"] = [
        str(system) for system in systems if shape_of(system)[0] >= batch
    ]
    return max(systems, key=shape_of)


def shape_of(system: Path) -> tuple[int, int]:
    """Return its numbers of frames and of atoms."""
    frames = sum(len(np.load(path, mmap_mode="r")) for path in system.glob("set.*/coord.npy"))
    return frames, len((system / "type.raw").read_text().split())


def write_supercell(system: Path, folder: Path, copies: int, frames: int) -> Path:
    """Write the first frame of a rectangular cell, repeated along each side, with empty labels."""
    sides = np.load(system / "set.000/box.npy")[0, ::4].astype(float)
    first = np.load(system / "set.000/coord.npy")[0].reshape(-1, 3) % sides
    shifts = np.array(list(itertools.product(range(copies), repeat=3))) * sides
    positions = shifts[:, None] + first
    (folder / "set.000").mkdir(parents=True)
    types = np.loadtxt(system / "type.raw", dtype=int)
    np.savetxt(folder / "type.raw", np.tile(types, copies**3), "%d")
    arrays = {"coord": positions, "box": np.diag(copies * sides), "energy": np.ones(1)}
    for name, values in arrays.items():
        np.save(folder / "set.000" / name, np.tile(values.ravel(), (frames, 1)))
    return folder

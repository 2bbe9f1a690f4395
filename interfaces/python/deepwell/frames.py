"""Brings the arguments of `eval`, in any of the shapes that DeePMD-kit takes, into one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .library import Info

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Frames:
    """Frames with equally many atoms."""

    types: NDArray[np.int32]  # [frame, atom]
    periodic: list[bool]
    inputs: dict[str, Array]  # [frame, ...], named as in the C interface.


def gather_frames(
    info: Info,
    coords: ArrayLike,
    cells: ArrayLike | None,
    atom_types: ArrayLike,
    fparam: ArrayLike | None,
    aparam: ArrayLike | None,
    *,
    charge_spin: ArrayLike | None = None,
    spin: ArrayLike | None = None,
    pbc: ArrayLike = True,
) -> Frames:
    """Raise ValueError unless all sizes fit each other and the model."""
    given_types = np.asarray(atom_types)
    types = np.atleast_2d(given_types.astype(np.int32))
    if types.ndim > 2 or np.any(types != given_types):
        raise ValueError("atom_types must be whole numbers, for each atom or each frame and atom")
    atoms = types.shape[1]
    positions = np.asarray(coords, dtype=np.float64)
    if atoms == 0:
        count = len(positions) if positions.ndim > 1 else 1
    else:
        count = positions.size // (3 * atoms)
    if positions.size != count * atoms * 3:
        raise ValueError(f"coords has {positions.size} numbers, not 3 for each of {atoms} atoms")
    if len(types) not in (1, count):
        raise ValueError(f"atom_types has {len(types)} frames, but coords has {count}")

    inputs = {"positions": np.ascontiguousarray(positions.reshape(count, atoms, 3))}
    for name, values, shape in (
        ("cell", cells, (count, 9)),
        ("fparam", fparam, (count, info.fparam_width)),
        ("aparam", aparam, (count, atoms, info.aparam_width)),
        ("charge_spin", charge_spin, (count, info.charge_spin_width)),
        ("spin", spin, (count, atoms, info.spin_width)),
    ):
        if values is not None:
            inputs[name] = _repeated(name, values, shape)
    periodic = np.broadcast_to(np.asarray(pbc, dtype=bool), 3) & (cells is not None)
    all_types = np.ascontiguousarray(np.broadcast_to(types, (count, atoms)))
    return Frames(all_types, periodic.tolist(), inputs)


def _repeated(name: str, values: ArrayLike, shape: tuple[int, ...]) -> Array:
    """The values fill the shape, or its last axes, and then serve all frames or all atoms."""
    numbers = np.asarray(values, dtype=np.float64)
    if shape[-1] == 0 and numbers.size > 0:
        raise ValueError(f"the model takes no {name}")
    fitting = [shape[first:] for first in range(len(shape))]
    for part in fitting:
        if numbers.size == np.prod(part):
            return np.ascontiguousarray(np.broadcast_to(numbers.reshape(part), shape))
    listed = " or ".join(" x ".join(map(str, part)) for part in fitting)
    raise ValueError(f"{name} has {numbers.size} numbers, not {listed}")

"""Evaluates models, with the classes and signatures of `deepmd.infer`.

Lengths are in Å and energies in eV. `coords` holds any number of frames, [frame, atom, 3] in any
shape. `cells` is [frame, 9], one lattice vector after another, or None without periodicity.
`atom_types` is [atom] or [frame, atom], and an atom of a negative type counts as absent.
"""

import json
import os
import re
from typing import Any, ClassVar, Self, TypedDict, Unpack

import numpy as np
from numpy.typing import ArrayLike

from .frames import Array, Frames, gather_frames
from .library import Error, Info, Model, set_threads

__all__ = ["DeepDOS", "DeepDipole", "DeepEval", "DeepPolar", "DeepPot", "DeepProperty"]
__all__ += ["set_threads"]

# Python sees Ctrl-C only between calls into the library, so each call gets about this many atoms.
_ATOMS_PER_CALL = {"cpu": 1024, "cuda": 65536}

if _threads := os.environ.get("OMP_NUM_THREADS"):
    set_threads(int(_threads.split(",")[0]))


class Inputs(TypedDict, total=False):
    """What every `eval` takes by keyword."""

    charge_spin: ArrayLike | None  # [frame, 2] or [2]
    spin: ArrayLike | None  # [frame, atom, 3]
    pbc: ArrayLike  # Along which vectors the cells repeat. By default, all three.


class DeepEval:
    """A model file in any format. `DeepEval(path)` gives the subclass that fits the model.

    Several threads may use one model at once, and none holds the GIL while it waits for it.
    """

    _kind: ClassVar[str | None] = None
    _kinds: ClassVar[dict[str, type["DeepEval"]]] = {}

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind is not None:
            cls._kind = kind
            DeepEval._kinds[kind] = cls

    def __init__(
        self,
        model_file: str | os.PathLike[str],
        *,
        head: str | None = None,
        device: str = "auto",
        auto_batch_size: object = None,
        neighbor_list: object = None,
    ) -> None:
        """`head` chooses one of a multi-task model, and `device` is auto, cpu, cuda or cuda:N.

        The last two change no result here.
        """
        self.model_file = os.path.abspath(model_file)  # noqa: PTH100
        self.head = head
        self.device = device
        self._loaded: Model | None = Model(self.model_file, head or "", device)
        if type(self) is DeepEval:
            self.__class__ = self._kinds[self._info.kind]
        if self._info.kind != self._kind:
            fitting = self._kinds[self._info.kind].__name__
            raise Error(f"{model_file} predicts {self._info.label}, and needs {fitting}")

    def __getstate__(self) -> tuple[str, str | None, str]:
        """A copy, in this process or another, reads the file again."""
        return self.model_file, self.head, self.device

    def __setstate__(self, state: tuple[str, str | None, str]) -> None:
        DeepEval.__init__(self, state[0], head=state[1], device=state[2])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Free the model, as soon as no thread is evaluating it."""
        self._loaded = None

    @property
    def _model(self) -> Model:
        if (loaded := self._loaded) is None:
            raise Error("the model is closed")
        return loaded

    @property
    def _info(self) -> Info:
        return self._model.info

    def get_rcut(self) -> float:
        return self._info.cutoff

    def get_ntypes(self) -> int:
        return len(self._info.types)

    def get_type_map(self) -> list[str]:
        """Empty if the model only numbers its types."""
        return [kind.name for kind in self._info.types if kind.name is not None]

    def get_sel_type(self) -> list[int]:
        """The types whose atoms add to the output."""
        return [number for number, kind in enumerate(self._info.types) if kind.contributes]

    def get_dim_fparam(self) -> int:
        return self._info.fparam_width

    def get_dim_aparam(self) -> int:
        return self._info.aparam_width

    def has_default_fparam(self) -> bool:
        return self._info.has_default_fparam

    def has_chg_spin_ebd(self) -> bool:
        return self._info.charge_spin_width > 0

    def has_default_chg_spin(self) -> bool:
        return self._info.has_default_charge_spin

    @property
    def has_spin(self) -> bool:
        return self._info.spin_width > 0

    @property
    def use_spin(self) -> list[bool]:
        """For each type. Empty if the model has no spin."""
        return [kind.has_spin for kind in self._info.types] if self.has_spin else []

    def get_model_def_script(self) -> dict[str, Any]:
        """The `model` section of its input, with all defaults."""
        settings: dict[str, Any] = json.loads(self._info.settings)
        return settings

    def eval_descriptor(
        self,
        coords: ArrayLike,
        cells: ArrayLike | None,
        atom_types: ArrayLike,
        fparam: ArrayLike | None = None,
        aparam: ArrayLike | None = None,
        mixed_type: bool = False,
        **inputs: Unpack[Inputs],
    ) -> Array:
        """Return what the fitting network is given: [frame, atom, width]."""
        frames = gather_frames(self._info, coords, cells, atom_types, fparam, aparam, **inputs)
        if self._info.descriptor_width == 0:
            raise Error("the model has no single descriptor")
        return self._evaluate(frames, ["descriptors"])[0]

    def _evaluate(self, frames: Frames, names: list[str]) -> tuple[Array, ...]:
        count, atoms = frames.types.shape
        shapes = {
            "output": (self._info.output_width,),
            "atom_outputs": (atoms, self._info.output_width),
            "forces": (atoms, 3),
            "virial": (9,),
            "atom_virials": (atoms, 9),
            "magnetic_forces": (atoms, 3),
            "descriptors": (atoms, self._info.descriptor_width),
        }
        outputs = {name: np.empty((count, *shapes[name])) for name in names}
        kind = "cuda" if self._info.device.startswith("cuda") else "cpu"
        step = max(1, _ATOMS_PER_CALL[kind] // max(1, atoms))
        for first in range(0, count, step):
            part = slice(first, first + step)
            try:
                self._model.evaluate(
                    frames.types[part],
                    frames.periodic,
                    {name: values[part] for name, values in frames.inputs.items()},
                    {name: values[part] for name, values in outputs.items()},
                )
            except Error as error:
                raise _counted_from(first, error) from None
        return tuple(outputs.values())


def _counted_from(first: int, error: Error) -> Error:
    """The library numbers the frames of each call from 0."""
    return Error(re.sub(r"^frame (\d+)", lambda at: f"frame {first + int(at[1])}", str(error)))


class _Summed(DeepEval):
    """Its `eval` returns a frame's values first, and with `atomic` those of the atoms too."""

    def eval(
        self,
        coords: ArrayLike,
        cells: ArrayLike | None,
        atom_types: ArrayLike,
        atomic: bool = False,
        fparam: ArrayLike | None = None,
        aparam: ArrayLike | None = None,
        mixed_type: bool = False,
        **inputs: Unpack[Inputs],
    ) -> tuple[Array, ...]:
        """Return the arrays that the class lists. The shape of `atom_types` tells `mixed_type`."""
        frames = gather_frames(self._info, coords, cells, atom_types, fparam, aparam, **inputs)
        return self._predict(frames, atomic)

    def _predict(self, frames: Frames, atomic: bool) -> tuple[Array, ...]:
        return self._evaluate(frames, ["output", "atom_outputs"] if atomic else ["output"])


class DeepPot(_Summed, kind="ener"):
    """A potential.

    `eval` returns energy [frame, 1], force [frame, atom, 3] and virial [frame, 9]. With `atomic`,
    the atoms' energies [frame, atom, 1] and virials [frame, atom, 9] follow. A model with spin adds
    the magnetic force [frame, atom, 3] and which atoms have one [frame, atom, 1].
    """

    def _predict(self, frames: Frames, atomic: bool) -> tuple[Array, ...]:
        names = ["output", "forces", "virial"] + (
            ["atom_outputs", "atom_virials"] if atomic else []
        )
        if not self.has_spin:
            return self._evaluate(frames, names)
        predicted = self._evaluate(frames, [*names, "magnetic_forces"])
        is_magnetic = np.array([*self.use_spin, False])[np.maximum(frames.types, -1), np.newaxis]
        return (*predicted, is_magnetic)


class DeepDOS(_Summed, kind="dos"):
    """`eval` returns the density of states [frame, point], and the atoms' [frame, atom, point]."""

    def get_numb_dos(self) -> int:
        return self._info.output_width


class DeepProperty(_Summed, kind="property"):
    """`eval` returns the property [frame, width], and the atoms' [frame, atom, width]."""

    def get_task_dim(self) -> int:
        return self._info.output_width

    def get_intensive(self) -> bool:
        return self._info.intensive

    def get_var_name(self) -> str:
        return self._info.label


class _Tensor(DeepEval):
    def eval(
        self,
        coords: ArrayLike,
        cells: ArrayLike | None,
        atom_types: ArrayLike,
        atomic: bool = True,
        fparam: ArrayLike | None = None,
        aparam: ArrayLike | None = None,
        mixed_type: bool = False,
        **inputs: Unpack[Inputs],
    ) -> Array:
        """Return the atoms' tensors [frame, atom, width], or their sum [frame, width]."""
        frames = gather_frames(self._info, coords, cells, atom_types, fparam, aparam, **inputs)
        return self._evaluate(frames, ["atom_outputs" if atomic else "output"])[0]


class DeepDipole(_Tensor, kind="dipole"):
    """Dipoles, of width 3."""


class DeepPolar(_Tensor, kind="polar"):
    """Polarizabilities, of width 9."""

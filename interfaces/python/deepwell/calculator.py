"""The calculator for ASE, as in `deepmd.calculator`."""

import os
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from ase import Atoms
from ase.calculators.calculator import Calculator, PropertyNotImplementedError, all_changes
from ase.stress import full_3x3_to_voigt_6_stress
from numpy import array_equal

from .frames import Array
from .infer import DeepPot

__all__ = ["DP"]


class DP(Calculator):
    """A potential. The atoms may be periodic along any of their cell's vectors.

    It takes `fparam`, `aparam`, `charge_spin` and `spin` from `atoms.arrays` or `atoms.info`, if
    the model reads them. `type_dict` gives each symbol's type, by default from the model's names.
    """

    implemented_properties = [  # noqa: RUF012
        *("energy", "free_energy", "forces", "virial", "stress"),
        *("energies", "stresses"),
    ]

    def __init__(
        self,
        model: str | os.PathLike[str],
        label: str = "DP",
        type_dict: Mapping[str, int] | None = None,
        neighbor_list: object = None,
        head: str | None = None,
        device: str = "auto",
        **kwargs: Any,
    ) -> None:
        self.dp = DeepPot(model, head=head, device=device)
        names = self.dp.get_type_map()
        self.type_dict = dict(type_dict or {name: number for number, name in enumerate(names)})
        super().__init__(label=label, **kwargs)
        self._last_inputs: dict[str, Any] = {}

    def check_state(self, atoms: Atoms, tol: float = 1e-15) -> list[str]:
        """ASE itself would not notice a new fparam, and return the old results."""
        changes: list[str] = super().check_state(atoms, tol)
        inputs = self._inputs_of(atoms)
        last = self._last_inputs or inputs
        return changes + [name for name in inputs if not array_equal(inputs[name], last[name])]

    def calculate(
        self,
        atoms: Atoms | None = None,
        properties: Sequence[str] = ("energy", "forces"),
        system_changes: Sequence[str] = all_changes,
    ) -> None:
        super().calculate(atoms, properties, system_changes)
        atoms = self.atoms
        has_stress = atoms.pbc.any() and atoms.cell.rank == 3
        if not has_stress and {"stress", "stresses"} & set(properties):
            raise PropertyNotImplementedError("stress needs a periodic cell with a volume")
        symbols = atoms.get_chemical_symbols()
        if unknown := set(symbols) - self.type_dict.keys():
            known = ", ".join(self.type_dict) or "no names: give type_dict"
            raise ValueError(f"the model lacks {', '.join(sorted(unknown))}. It has {known}")

        atomic = bool({"energies", "stresses"} & set(properties))
        inputs = self._inputs_of(atoms)
        types = [self.type_dict[symbol] for symbol in symbols]
        predicted = self.dp.eval(
            atoms.positions[None], atoms.cell.array, types, atomic, pbc=atoms.pbc, **inputs
        )
        self._last_inputs = deepcopy(inputs)
        energy, forces, virial, *further = (values[0] for values in predicted)
        self.results = {"energy": energy.item(), "free_energy": energy.item(), "forces": forces}
        self.results["virial"] = virial.reshape(3, 3)
        if has_stress:
            self.results["stress"] = _stress(virial, atoms)
        if atomic:
            self.results["energies"] = further[0][:, 0]
        if atomic and has_stress:
            self.results["stresses"] = _stress(further[1], atoms)

    def _inputs_of(self, atoms: Atoms) -> dict[str, Any]:
        model = self.dp
        reads = {
            "fparam": model.get_dim_fparam() > 0,
            "aparam": model.get_dim_aparam() > 0,
            "charge_spin": model.has_chg_spin_ebd(),
            "spin": model.has_spin,
        }
        return {name: atoms.arrays.get(name, atoms.info.get(name)) for name in reads if reads[name]}


def _stress(virials: Array, atoms: Atoms) -> Array:
    """[..., 9] gives [..., 6], in Voigt's order."""
    matrices = virials.reshape(*virials.shape[:-1], 3, 3)
    stress: Array = full_3x3_to_voigt_6_stress(-matrices / atoms.get_volume())
    return stress

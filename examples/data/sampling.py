"""Langevin dynamics and extended XYZ output, in eV, Å, atomic mass units and fs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

BOLTZMANN = 8.617333262e-5  # eV / K
ACCELERATION = 9.648533212e-3  # Å / fs² that 1 eV / Å gives to one atomic mass unit
HARTREE = 27.211386246  # eV
BOHR = 0.529177211  # Å


@dataclass(frozen=True)
class Labels:
    """The results of one electronic-structure calculation."""

    energy: float
    forces: Array  # [atom, 3]
    virial: Array | None = None  # [3, 3], minus the energy's derivative by strain


@dataclass(frozen=True)
class Langevin:
    """A thermostatted integrator with the BAOAB splitting."""

    masses: Array  # [atom]
    temperature: float
    timestep: float
    damping_time: float

    def snapshots(
        self, forces: Callable[[Array], Array], start: Array, stride: int, rng: np.random.Generator
    ) -> Iterator[Array]:
        """Yield the positions after every `stride` steps, without end."""
        mobility = ACCELERATION / self.masses[:, None]
        thermal_speed = np.sqrt(BOLTZMANN * self.temperature * mobility)
        memory = np.exp(-self.timestep / self.damping_time)
        positions = start.copy()
        velocities = thermal_speed * rng.standard_normal(start.shape)
        while True:
            for _ in range(stride):
                velocities += self.timestep * mobility * forces(positions)
                positions += self.timestep / 2 * velocities
                noise = thermal_speed * rng.standard_normal(start.shape)
                velocities = memory * velocities + np.sqrt(1 - memory**2) * noise
                positions += self.timestep / 2 * velocities
            yield positions.copy()


def write_frame(
    file: TextIO, elements: Sequence[str], positions: Array, cell: Array | None, labels: Labels
) -> None:
    """Append one frame in extended XYZ."""

    def flat(values: Array) -> str:
        return " ".join(f"{value:.6f}" for value in values.flat)

    fields = [] if cell is None else [f'Lattice="{flat(cell)}"']
    fields += ["Properties=species:S:1:pos:R:3:forces:R:3", f"energy={labels.energy:.6f}"]
    if labels.virial is not None:
        fields.append(f'virial="{flat(labels.virial)}"')
    fields.append('pbc="F F F"' if cell is None else 'pbc="T T T"')
    print(len(elements), " ".join(fields), sep="\n", file=file)
    for element, row in zip(elements, np.hstack([positions, labels.forces]), strict=True):
        print(element, *(f"{value:10.6f}" for value in row), file=file)
    file.flush()

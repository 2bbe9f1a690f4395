"""A flexible three-site water model. It only proposes configurations; it labels none.

The charges and the oxygen repulsion are close to SPC's. The bond is anharmonic and the repulsion
slightly short, so that the samples cover the stretched bonds and tight hydrogen bonds of DFT water.
"""

import itertools

import numpy as np
from numpy.typing import NDArray

from sampling import Array

COULOMB = 14.399645  # eV Å
CHARGES = np.array([-0.84, 0.42, 0.42])
SIGMA, EPSILON = 3.13, 0.0067  # Lennard-Jones between oxygens, Å and eV
CORE_HEIGHT, CORE_RANGE = 80.0, 0.2  # eV and Å; keeps a hydrogen from falling into other atoms
BOND_LENGTH, BOND_DEPTH, BOND_STEEPNESS = 0.967, 5.0, 2.2  # Å, eV, 1 / Å
ANGLE, ANGLE_STIFFNESS = np.radians(111.0), 3.5  # eV / rad²
CUTOFF, SKIN = 7.0, 1.0  # Å


def molecule() -> Array:
    """Return O, H, H at rest, with the oxygen at the origin."""
    x, y = BOND_LENGTH * np.sin(ANGLE / 2), BOND_LENGTH * np.cos(ANGLE / 2)
    return np.array([[0, 0, 0], [x, y, 0], [-x, y, 0]])


def bonded_forces(positions: Array) -> Array:
    """Return the forces of a Morse bond expanded to fourth order and a harmonic angle."""
    atoms = positions.reshape(-1, 3, 3)
    bonds = atoms[:, 1:] - atoms[:, :1]  # [molecule, hydrogen, 3]
    length = np.linalg.norm(bonds, axis=2, keepdims=True)
    unit = bonds / length
    x = BOND_STEEPNESS * (length - BOND_LENGTH)
    stretch = -BOND_DEPTH * BOND_STEEPNESS * (2 * x - 3 * x**2 + 7 / 3 * x**3) * unit
    cosine = np.sum(unit * unit[:, ::-1], axis=2, keepdims=True)
    torque = ANGLE_STIFFNESS * (np.arccos(cosine) - ANGLE) / np.sqrt(1 - cosine**2)
    on_hydrogens = stretch + torque * (unit[:, ::-1] - cosine * unit) / length
    on_oxygen = -on_hydrogens.sum(axis=1, keepdims=True)
    return np.concatenate([on_oxygen, on_hydrogens], axis=1).reshape(-1, 3)


class WaterModel:
    """Forces on whole molecules, ordered O, H, H, in a cell that may be smaller than the cutoff."""

    def __init__(self, cell: Array, positions: Array) -> None:
        self.cell = cell
        self.find_pairs(positions)

    def find_pairs(self, positions: Array) -> None:
        """List the pairs of atoms of different molecules within the cutoff and its skin."""
        first, second = np.triu_indices(len(positions))
        separation = positions[second] - positions[first]
        inverse = np.linalg.inv(self.cell)
        reach = int((CUTOFF + SKIN) * np.linalg.norm(inverse, axis=0).max() + 0.5)
        offsets = np.array(list(itertools.product(range(-reach, reach + 1), repeat=3)))
        images = offsets - np.round(separation @ inverse)[:, None]  # [pair, image, 3]
        shifts = images @ self.cell
        near = np.linalg.norm(separation[:, None] + shifts, axis=2) < CUTOFF + SKIN
        bonded = (first // 3 == second // 3)[:, None] & ~images.any(axis=2)
        pair, image = np.nonzero(near & ~bonded)

        self.listed_at = positions.copy()
        self.first: NDArray[np.intp] = first[pair]
        self.second: NDArray[np.intp] = second[pair]
        self.shifts = shifts[pair, image]
        self.coupling = COULOMB * CHARGES[self.first % 3] * CHARGES[self.second % 3]
        self.oxygens = (self.first % 3 == 0) & (self.second % 3 == 0)

    def __call__(self, positions: Array) -> Array:
        """Return the forces, [atom, 3]."""
        if np.linalg.norm(positions - self.listed_at, axis=1).max() > SKIN / 2:
            self.find_pairs(positions)
        vectors = positions[self.second] - positions[self.first] + self.shifts
        r = np.sqrt(np.einsum("pi,pi->p", vectors, vectors))
        sixth = (SIGMA / r) ** 6
        repulsion = (
            self.coupling * (1 / r**2 - 1 / CUTOFF**2)  # Shifted to vanish at the cutoff
            + self.oxygens * 24 * EPSILON * sixth * (2 * sixth - 1) / r
            + CORE_HEIGHT / CORE_RANGE * np.exp(-r / CORE_RANGE)
        )
        forces = bonded_forces(positions)
        for axis, push in enumerate(vectors.T * (repulsion * (r < CUTOFF) / r)):
            forces[:, axis] += np.bincount(self.second, push, len(positions))
            forces[:, axis] -= np.bincount(self.first, push, len(positions))
        return forces

"""Runs LAMMPS on ASE's atoms, and reads back where they are and what acts on them."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from ase import Atoms

from support import PROGRAMS, Results, run

SYMBOLS = ["O", "H", "Ar"]
# LAMMPS's own factors, from energy per volume to pressure.
PRESSURE = {"metal": 1.6021765e6, "real": 68568.415, "si": 1, "electron": 2.94210108e13}
PRESSURE |= {"cgs": 1, "micro": 1, "nano": 1}

REPORT = """
write_dump all custom {name}.dump id type x y z fx fy fz {columns} &
  modify sort id format float %.17g
print "$(pe:%.17g) $(vol:%.17g) {virial}" file {name}.out screen no
"""


@dataclass
class Simulation:
    folder: Path
    atoms: Atoms
    ranks: int = 1
    masses: list[float] = field(default_factory=lambda: [15.999, 1.008])
    units: str = "metal"
    angstrom: float = 1
    molecular: bool = False

    def start(self, before=""):
        """Return the commands that create the system, and write the file that they read."""
        (self.folder / "data").write_text(self._data())
        boundary = " ".join("p" if periodic else "f" for periodic in self.atoms.pbc)
        return f"""
            units {self.units}
            boundary {boundary}
            atom_style {"full" if self.molecular else "atomic"}
            {before}
            read_data data
            compute virial all pressure NULL virial
            thermo_style custom step pe c_virial[*]
            neigh_modify every 1 delay 0
        """

    def report(self, name="end", columns=""):
        virial = " ".join(f"$(c_virial[{at}]:%.17g)" for at in range(1, 7))
        return REPORT.format(name=name, virial=virial, columns=columns)

    def run(self, script, fails=False):
        (self.folder / "input").write_text(script)
        launcher = [PROGRAMS / "mpiexec", "-n", self.ranks] if self.ranks > 1 else []
        return run(*launcher, PROGRAMS / "lmp", "-in", "input", folder=self.folder, fails=fails)

    def read(self, name="end"):
        """Return the atoms, the results and the further columns of a report."""
        table = np.loadtxt(self.folder / f"{name}.dump", skiprows=9, ndmin=2)
        energy, volume, *six = np.loadtxt(self.folder / f"{name}.out")
        virial = np.take(six, [[0, 3, 4], [3, 1, 5], [4, 5, 2]]) * volume / PRESSURE[self.units]
        symbols = [SYMBOLS[int(kind) - 1] for kind in table[:, 1]]
        atoms = Atoms(symbols, table[:, 2:5] / self.angstrom, cell=self.atoms.cell)
        atoms.pbc = self.atoms.pbc
        return atoms, Results(energy, table[:, 5:8], virial), table[:, 8:]

    def _data(self):
        atoms = self.atoms
        cell = (atoms.cell.array * self.angstrom).tolist()
        bonds = self._bonds() if self.molecular else []
        lines = ["", f"{len(atoms)} atoms", f"{len(self.masses)} atom types"]
        lines += [f"{len(bonds)} bonds", "1 bond types"] if bonds else []
        lines += [f"0 {cell[axis][axis]} {name}lo {name}hi" for axis, name in enumerate("xyz")]
        if not atoms.cell.orthorhombic:
            lines += [f"{cell[1][0]} {cell[2][0]} {cell[2][1]} xy xz yz"]
        lines += ["", "Masses", "", *(f"{at} {mass}" for at, mass in enumerate(self.masses, 1))]
        lines += ["", "Atoms", ""]
        for number, atom in enumerate(atoms, 1):
            kind = SYMBOLS.index(atom.symbol) + 1
            own = f"1 {kind} {[-0.8, 0.4][kind - 1]}" if self.molecular else kind
            lines += [f"{number} {own} {' '.join(map(str, atom.position * self.angstrom))}"]
        if bonds:
            lines += ["", "Bonds", "", *(f"{at} 1 {o} {h}" for at, (o, h) in enumerate(bonds, 1))]
        return "\n".join(lines) + "\n"

    def _bonds(self):
        near = self.atoms.get_all_distances(mic=True) < 1.3
        return (
            np.argwhere(near & np.outer(self.atoms.symbols == "O", self.atoms.symbols == "H")) + 1
        ).tolist()

"""Prints water/zbl.txt: the Ziegler-Biersack-Littmark repulsion of O-O, O-H and H-H."""

import math

COULOMB = 14.399645  # eV Å
SCREENING = [(0.18175, 3.19980), (0.50986, 0.94229), (0.28022, 0.40290), (0.02817, 0.20162)]
TAPER_START, TAPER_END = 0.8, 1.2  # Å


def repulsion(first: int, second: int, distance: float) -> float:
    length = 0.46850 / (math.pow(first, 0.23) + math.pow(second, 0.23))
    screening = sum(share * math.exp(-rate * distance / length) for share, rate in SCREENING)
    u = min(max((distance - TAPER_START) / (TAPER_END - TAPER_START), 0), 1)
    return COULOMB * first * second / distance * screening * (1 - u**3 * (10 - 15 * u + 6 * u * u))


print("# distance (Angstrom), and the energies (eV) of O-O, O-H and H-H")
for step in range(5, 121):
    energies = (repulsion(*charges, step / 100) for charges in [(8, 8), (8, 1), (1, 1)])
    print(f"{step / 100:.2f}", *(f"{energy:.6f}" for energy in energies))

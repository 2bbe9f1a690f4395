"""Check that the page's water model keeps a liquid and conserves energy, for docs/browser.md.

It needs ASE, and takes a few minutes.
"""

import argparse
import re
import tempfile
from pathlib import Path

import ase.io
import numpy as np

from programs import program_path, run

SAMPLES = Path(__file__).resolve().parents[1] / "interfaces/web/samples"
TOTAL_ENERGY = re.compile(r" \d+ +[\d.]+ +\S+ +(-[\d.]+) +[\d.]+$", re.MULTILINE)


def simulate(deepwell: str, folder: Path, output: str, flags: str) -> str:
    """Return the log."""
    command = [deepwell, "md", str(SAMPLES / "water.xyz"), "-m", str(SAMPLES / "water.dw")]
    return run([*command, "-o", output, "--seed", "1", *flags.split()], folder).log


def describe_liquid(trajectory: Path, picoseconds: float) -> None:
    frames = ase.io.read(trajectory, ":")
    oxygens = np.arange(0, len(frames[0]), 3)
    positions = np.array([atoms.positions for atoms in frames])
    bonds = [positions[:, oxygens + hydrogen] - positions[:, oxygens] for hydrogen in (1, 2)]
    lengths = np.linalg.norm(bonds, axis=-1)
    print(f"Mean temperature: {np.mean([atoms.get_temperature() for atoms in frames]):.0f} K")
    print(f"O-H bonds: {lengths.min():.2f} to {lengths.max():.2f} Å")

    places = positions[:, oxygens] - positions[:, oxygens].mean(axis=1, keepdims=True)
    for lag in (len(frames) // 4, len(frames) // 2, len(frames) - 1):
        squares = ((places[lag:] - places[:-lag]) ** 2).sum(axis=-1).mean()
        time = picoseconds * lag / (len(frames) - 1)
        print(f"Mean squared displacement of O after {time:.0f} ps: {squares:.1f} Å²")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--deepwell", default="deepwell", type=program_path)
    deepwell = parser.parse_args().deepwell
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for time_step in (0.5, 0.25):
            flags = f"--ensemble nve --time-step {time_step} -n {250 / time_step:.0f} --every 1"
            totals = TOTAL_ENERGY.findall(simulate(deepwell, folder, f"{time_step}.xyz", flags))
            deviation = 1000 * np.array(totals, dtype=float).std()
            print(f"NVE at {time_step} fs: the energy's deviation is {deviation:.2f} meV")
        simulate(deepwell, folder, "nvt.xyz", "-T 300 -n 40000 --damping 1000 --every 100")
        describe_liquid(folder / "nvt.xyz", 20)


if __name__ == "__main__":
    main()

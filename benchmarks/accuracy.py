"""Train an input for 10,000 steps, and print the errors on its validation data.

The program may be Deepwell or DeePMD-kit, which take the same commands.
"""

import argparse
import json
import re
import subprocess
import tempfile
import time
from pathlib import Path

from programs import prepare_input


def last_number(log: str, title: str) -> float:
    """Return the value in the test log's closing average."""
    return float(re.findall(re.escape(title) + r" *: (\S+)", log)[-1])


def main() -> None:
    """Print a row of the table in docs/performance.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path, help="a DeePMD-kit input.json")
    parser.add_argument("--program", default="deepwell", help="on PATH, or an absolute path")
    parser.add_argument("--precision", default="float64")
    parser.add_argument("--seed", type=int, help="in place of the input's seeds")
    arguments = parser.parse_args()

    config = prepare_input(arguments.input, arguments.precision)
    config["training"]["numb_steps"] = 10_000
    config["learning_rate"]["decay_steps"] = 50
    if arguments.seed is not None:
        model = config["model"]
        for section in (model["descriptor"], model["fitting_net"], config["training"]):
            section["seed"] = arguments.seed

    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "input.json").write_text(json.dumps(config))
        start = time.perf_counter()
        subprocess.run([arguments.program, "train", "input.json"], cwd=folder, check=True)
        seconds = time.perf_counter() - start
        subprocess.run([arguments.program, "freeze"], cwd=folder, check=True)
        test = [arguments.program, "test", "--valid-data", "input.json"]
        log = subprocess.check_output(test, cwd=folder, stderr=subprocess.STDOUT, text=True)

    force = last_number(log, "Force  RMSE")
    energy = 1000 * last_number(log, "Energy RMSE/Natoms")
    print(f"force RMSE {force:.3f} eV/Å, energy RMSE {energy:.2f} meV/atom, {seconds:.0f} s")


if __name__ == "__main__":
    main()

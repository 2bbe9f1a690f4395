"""Train the same model by the recipe of `deepwell init` and by DeePMD-kit's, and print the errors.

The data is DeePMD-kit's water example, which is tested on data_3, or an extended XYZ file, of which
every fifth frame is held out.
"""

import argparse
import json
import re
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any

from programs import prepare_input, program_path

STOCK = "se_e2_a/input.json"


def hold_out(xyz: Path, folder: Path) -> list[str]:
    """Split the file, and return the arguments of `deepwell init`."""
    lines = xyz.read_text().strip().splitlines()
    frames = []
    start = 0
    while start < len(lines):
        end = start + 2 + int(lines[start])
        frames.append("\n".join(lines[start:end]) + "\n")
        start = end
    (folder / "validation.xyz").write_text("".join(frames[2::5]))
    del frames[2::5]
    (folder / "train.xyz").write_text("".join(frames))
    return ["train.xyz", "--validation", "validation.xyz"]


def with_stock_recipe(config: dict[str, Any], stock: dict[str, Any]) -> dict[str, Any]:
    """Return the input with the example's optimizer, schedule and loss, over 10,000 steps."""
    return {
        "model": config["model"],
        "learning_rate": stock["learning_rate"] | {"decay_steps": 50},
        "loss": stock["loss"],
        "training": config["training"] | {"numb_steps": 10_000},
    }


def train_and_test(deepwell: str, config: dict[str, Any], folder: Path) -> str:
    """Return the cells of a row."""
    (folder / "input.json").write_text(json.dumps(config))
    start = time.perf_counter()
    subprocess.run([deepwell, "train", "input.json", "-v", "WARNING"], cwd=folder, check=True)
    seconds = time.perf_counter() - start
    test = [deepwell, "test", "-m", "model.ckpt.dw", "--valid-data", "input.json"]
    log = subprocess.check_output(test, cwd=folder, stderr=subprocess.STDOUT, text=True)
    force, energy = (
        float(re.findall(title + r" *: (\S+)", log)[-1])
        for title in ("Force  RMSE", "Energy RMSE/Natoms")
    )
    steps = config["training"]["numb_steps"]
    return f"{steps:,} | {seconds:.0f} | {force:.3f} | {1000 * energy:.2f}"


def main() -> None:
    """Print the table of docs/performance.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="DeePMD-kit's examples/water")
    parser.add_argument("xyz", type=Path, nargs="*", help="further data")
    parser.add_argument("--deepwell", default="deepwell", type=program_path)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()

    stock = prepare_input(arguments.examples / STOCK)
    training, validation = (
        stock["training"][key]["systems"] for key in ("training_data", "validation_data")
    )
    water = [*training, "--validation", *validation]
    print("| Data | Recipe | Steps | Time, s | Force RMSE, eV/Å | Energy RMSE, meV/atom |")
    print("|---|---|---|---|---|---|")
    for xyz in [None, *arguments.xyz]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            data = hold_out(xyz, folder) if xyz else water
            init = [arguments.deepwell, "init", *data, "-v", "WARNING"]
            subprocess.run(init, cwd=folder, check=True)
            config = json.loads((folder / "input.json").read_text())
            for section in (*config["model"].values(), config["training"]):
                if "seed" in section:
                    section["seed"] = arguments.seed
            for recipe, each in (("`init`", config), ("stock", with_stock_recipe(config, stock))):
                cells = train_and_test(arguments.deepwell, each, folder)
                print(f"| {xyz.stem if xyz else 'water'} | {recipe} | {cells} |", flush=True)


if __name__ == "__main__":
    main()

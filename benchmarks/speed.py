"""Time a training step of Deepwell and of DeePMD-kit, in turn, on one input file.

Both programs run their own `train` command on the same copy of the input, in which only the
precision is set and the data paths are made absolute. Run it with nothing else on the machine.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

# Both programs log this line every `disp_freq` steps.
PROGRESS = re.compile(r"batch +(\d+): trn", re.IGNORECASE)


@dataclass(frozen=True)
class Measurement:
    """One program on one input."""

    step_seconds: float
    first_step_seconds: float
    peak_megabytes: float


def prepare_input(path: Path, precision: str) -> dict[str, Any]:
    """Return the input at that precision, ready to run in any folder."""
    config: dict[str, Any] = json.loads(path.read_text())
    for part in ("descriptor", "fitting_net"):
        config["model"][part]["precision"] = precision
    for key in ("training_data", "validation_data"):
        if data := config["training"].get(key):
            systems = [data["systems"]] if isinstance(data["systems"], str) else data["systems"]
            data["systems"] = [str((path.parent / system).resolve()) for system in systems]
    return config


def peer_settings(threads: int) -> dict[str, str]:
    """Return the environment in which DeePMD-kit is fastest on a CPU."""
    return {
        "DP_INTRA_OP_PARALLELISM_THREADS": str(threads),
        "DP_INTER_OP_PARALLELISM_THREADS": "1",
        "NUM_WORKERS": "0",
        "MALLOC_TRIM_THRESHOLD_": "4000000000",
        "MALLOC_MMAP_THRESHOLD_": "4000000000",
        "CUDA_VISIBLE_DEVICES": "",
    }


def measure(
    command: list[str], config: dict[str, Any], settings: dict[str, str], blocks: int
) -> Measurement:
    """Train until `blocks` blocks of steps have followed the first, and take the fastest."""
    marks: list[tuple[int, float]] = []  # A step, and the seconds since the start.
    log: list[str] = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "input.json").write_text(json.dumps(config))
        start = time.perf_counter()
        with subprocess.Popen(
            [*command, "train", "input.json"],
            cwd=folder,
            env=os.environ | settings,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        ) as process:
            for line in process.stdout or ():
                log.append(line)
                if match := PROGRESS.search(line):
                    marks.append((int(match[1]), time.perf_counter() - start))
                if len(marks) == blocks + 2:
                    break
            else:
                sys.exit(f"{' '.join(command)} stopped early:\n{''.join(log[-20:])}")
            status = Path(f"/proc/{process.pid}/status").read_text()
            process.kill()

    peak_kibibytes = int(status.split("VmHWM:")[1].split()[0])
    per_step = [(t1 - t0) / (n1 - n0) for (n0, t0), (n1, t1) in pairwise(marks[1:])]
    return Measurement(min(per_step), marks[0][1], peak_kibibytes * 1024 / 1e6)


def print_rows(precision: str, results: dict[str, Measurement]) -> None:
    """Print a Markdown row for each program, with its speed relative to the fastest peer."""
    peer = min(result.step_seconds for name, result in results.items() if name != "Deepwell")
    for name, result in results.items():
        print(
            f"| {precision} | {name} | {1000 * result.step_seconds:.1f} "
            f"| {peer / result.step_seconds:.2f} | {result.peak_megabytes:.0f} "
            f"| {result.first_step_seconds:.2f} |",
            flush=True,
        )


def main() -> None:
    """Print the table of docs/performance.md."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("input", type=Path, help="a DeePMD-kit input.json")
    parser.add_argument("--dp", default="dp", help="DeePMD-kit's command")
    parser.add_argument("--deepwell", default="deepwell", help="Deepwell's command")
    parser.add_argument("--backends", nargs="+", default=["tf", "pt"], help="of DeePMD-kit")
    parser.add_argument("--precisions", nargs="+", default=["float64", "float32"])
    parser.add_argument("--threads", type=int, default=len(os.sched_getaffinity(0)))
    parser.add_argument("--blocks", type=int, default=3, help="of disp_freq steps, after warm-up")
    arguments = parser.parse_args()

    # The programs run in a scratch folder, where a relative path would mean something else.
    dp, deepwell = (
        str(Path(name).absolute()) if os.sep in name else name
        for name in (arguments.dp, arguments.deepwell)
    )
    threads = {"OMP_NUM_THREADS": str(arguments.threads)}
    print("| Precision | Program | Step, ms | Speed | Peak memory, MB | First step, s |")
    print("|---|---|---|---|---|---|")
    for precision in arguments.precisions:
        config = prepare_input(arguments.input, precision)
        results = {"Deepwell": measure([deepwell], config, threads, arguments.blocks)}
        for backend in arguments.backends:
            settings = threads | peer_settings(arguments.threads)
            results[f"DeePMD-kit `--{backend}`"] = measure(
                [dp, f"--{backend}"], config, settings, arguments.blocks
            )
        print_rows(precision, results)


if __name__ == "__main__":
    main()

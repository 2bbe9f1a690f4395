"""Runs Deepwell or DeePMD-kit, which take the same commands, and watches the log."""

import json
import os
import re
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

# Both programs log this line every `disp_freq` steps.
STEP = re.compile(r"batch +(\d+): trn", re.IGNORECASE)
# And `test` logs this one before each system.
SYSTEM = re.compile(r"# testing system")


@dataclass(frozen=True)
class Run:
    """What a command did."""

    marks: list[float]  # Seconds from the start to each line of the log that was watched for.
    peak_megabytes: float
    failed: bool
    log: str


def run(
    command: list[str],
    folder: Path,
    settings: dict[str, str] | None = None,
    watch: re.Pattern[str] = STEP,
    enough: int | None = None,
    may_fail: bool = False,
) -> Run:
    """Run the command to its end, or until it has logged `enough` lines that match `watch`.

    Unless it `may_fail`, a failure ends the benchmark with the tail of the log.
    """
    marks: list[float] = []
    log: list[str] = []
    start = time.perf_counter()
    with subprocess.Popen(
        command,
        cwd=folder,
        env=os.environ | (settings or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        for line in process.stdout or ():
            log.append(line)
            if watch.search(line):
                marks.append(time.perf_counter() - start)
            if len(marks) == enough:
                process.kill()
                break
        _, status, usage = os.wait4(process.pid, 0)
    failed = status != 0 and len(marks) != enough
    if failed and not may_fail:
        sys.exit(f"{' '.join(command)} failed:\n{''.join(log)[-3000:]}")
    return Run(marks, usage.ru_maxrss * 1024 / 1e6, failed, "".join(log))


def peer_settings(threads: int) -> dict[str, str]:
    """Return the environment in which DeePMD-kit is fastest on a CPU."""
    return {
        "OMP_NUM_THREADS": str(threads),
        "DP_INTRA_OP_PARALLELISM_THREADS": str(threads),
        "DP_INTER_OP_PARALLELISM_THREADS": "1",
        "NUM_WORKERS": "0",
        "MALLOC_TRIM_THRESHOLD_": "4000000000",
        "MALLOC_MMAP_THRESHOLD_": "4000000000",
        "CUDA_VISIBLE_DEVICES": "",
    }


def program_path(name: str) -> str:
    """The programs run in a scratch folder, where a relative path would mean something else."""
    return str(Path(name).absolute()) if os.sep in name else name


def prepare_input(path: Path, precision: str | None = None) -> dict[str, Any]:
    """Return the input, at that precision if one is given, ready to run in any folder."""
    config: dict[str, Any] = json.loads(path.read_text())
    for part in ("descriptor", "fitting_net") if precision else ():
        config["model"][part]["precision"] = precision
    for key in ("training_data", "validation_data"):
        if data := config["training"].get(key):
            systems = [data["systems"]] if isinstance(data["systems"], str) else data["systems"]
            data["systems"] = [str((path.parent / system).resolve()) for system in systems]
    return config

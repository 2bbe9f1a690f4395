"""Measure distributed training on one machine, for docs/distributed.md.

Give it DeePMD-kit's examples/water/se_e2_a/input.json. Run it with nothing else on the machine,
which needs two cores.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import Any

from programs import Run, peer_settings, prepare_input, program_path, run
from simulated_worker import start_workers

ONE_THREAD = {"OMP_NUM_THREADS": "1"}
CORES = [str(core) for core in sorted(os.sched_getaffinity(0))[:2]]
SERVER = {"strategy": "parameter_server"}
# `dp`, less what it asks of a GPU under torchrun.
DP_WITH_GLOO = """
import torch.distributed, deepmd.main
start = torch.distributed.init_process_group
torch.distributed.init_process_group = lambda **_: start(backend="gloo")
torch.cuda.set_device = lambda _: None
DDP = torch.nn.parallel.DistributedDataParallel
wrap = DDP.__init__
DDP.__init__ = lambda self, module, device_ids, output_device, **rest: wrap(self, module, **rest)
deepmd.main.main()
"""


def stock_input(path: Path, steps: int, block: int, validates: bool = False) -> dict[str, Any]:
    """Return the input cut to its first steps, in which its learning rate is constant."""
    config = prepare_input(path)
    config["learning_rate"]["stop_lr"] = config["learning_rate"]["start_lr"]
    config["training"] |= {"numb_steps": steps, "disp_freq": block, "save_freq": 10**9}
    if not validates:
        del config["training"]["validation_data"]
    return config


def distributed(config: dict[str, Any], settings: dict[str, Any]) -> dict[str, Any]:
    """Return a copy with that training.distributed."""
    return config | {"training": config["training"] | {"distributed": settings}}


def train(command: list[str], config: dict[str, Any], settings: dict[str, str] = ONE_THREAD) -> Run:
    """Run the command in a new folder, in which input.json holds the configuration."""
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "input.json").write_text(json.dumps(config))
        return run(command, Path(name), settings)


def step_times(done: Run, block: int) -> list[float]:
    """Return the seconds per step of each block but the first."""
    return [(later - earlier) / block for earlier, later in pairwise(done.marks[1:])]


def print_throughputs(times: dict[tuple[str, int], list[float]]) -> None:
    """Print each case beside the first. A case is a name and a number of ranks."""
    print("| Case | Ranks | Step, ms | Fastest block, ms | Frames/s | Efficiency |")
    print("|---|---|---|---|---|---|")
    alone = statistics.median(next(iter(times.values())))
    for (name, ranks), blocks in times.items():
        step = statistics.median(blocks)
        print(
            f"| {name} | {ranks} | {1000 * step:.1f} | {1000 * min(blocks):.1f} "
            f"| {ranks / step:.1f} | {alone / step:.0%} |"
        )


def throughput(arguments: argparse.Namespace) -> None:
    """Time one rank, and two with each strategy, in turn."""
    block = 5
    config = stock_input(arguments.input, 8 * block, block)
    command = [arguments.deepwell, "train", "input.json", "--skip-neighbor-stat"]

    def alone(core: str) -> list[float]:
        return step_times(train(["taskset", "-c", core, *command], config), block)

    def together(binding: str, settings: dict[str, Any]) -> list[float]:
        launcher = ["mpirun", "--bind-to", binding, "-n", "2"]
        return step_times(train(launcher + command, distributed(config, settings)), block)

    times: dict[tuple[str, int], list[float]] = defaultdict(list)
    for _ in range(arguments.repeats):
        times["Alone", 1] += alone(CORES[0])
        times["All-reduce", 2] += together("core", {})
        # Unless the ranks are bound, the server's threads can use a core whose rank is waiting.
        times["Synchronous server", 2] += together("none", SERVER)
        with ThreadPoolExecutor() as pool:  # What the machine itself allows.
            times["Two separate runs", 2] += map(max, *pool.map(alone, CORES))
    print_throughputs(times)


def peer(arguments: argparse.Namespace) -> None:
    """Time DeePMD-kit's PyTorch back end, alone and under torchrun."""
    block = 5
    config = stock_input(arguments.input, 5 * block, block)
    settings = peer_settings(1) | {"GLOO_SOCKET_IFNAME": "lo"}
    command = [str(arguments.peer / "python"), "-c", DP_WITH_GLOO]
    command += ["--pt", "train", "input.json", "--skip-neighbor-stat"]
    torchrun = [str(arguments.peer / "torchrun"), "--nproc-per-node=2", "--no-python"]
    torchrun += ["--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"]
    print_throughputs(
        {
            ("DeePMD-kit", 1): step_times(train(command, config, settings), block),
            ("torchrun", 2): step_times(train(torchrun + command, config, settings), block),
        }
    )


def straggler(arguments: argparse.Namespace) -> None:
    """Time the way to several validation errors, while rank 1 gets a third of its core."""
    config = stock_input(arguments.input, arguments.steps, 20, validates=True)
    ranks = [["-n", "1", "taskset", "-c", core, arguments.deepwell] for core in CORES]
    command = [
        "mpirun",
        "--bind-to",
        "none",
        *ranks[0],
        "train",
        "input.json",
        ":",
        *ranks[1],
        "train",
        "input.json",
    ]
    curves = []
    with ExitStack() as stack:
        for _ in range(2):
            spinner = ["taskset", "-c", CORES[1], sys.executable, "-c", "while True: pass"]
            stack.callback(stack.enter_context(subprocess.Popen(spinner)).kill)
        for settings in ({}, SERVER | {"staleness": arguments.staleness}):
            done = train(command, distributed(config, settings))
            errors = map(float, re.findall(r"val: .*rmse_f = ([-+.e\d]+)", done.log))
            seconds = [mark - done.marks[0] for mark in done.marks]
            curves.append(list(zip(seconds, errors, strict=True)))

    print(f"| Force RMSE, eV/Å | All-reduce, s | Staleness {arguments.staleness}, s | Sooner by |")
    print("|---|---|---|---|")
    for target in (0.7, 0.6, 0.5, 0.4, 0.3, 0.25, 0.2, 0.18):
        first = [next((at for at, error in curve if error <= target), None) for curve in curves]
        ratio = f"{first[0] / first[1]:.2f}" if first[0] and first[1] else ""
        cells = " | ".join(f"{at:.1f}" if at else "not yet" for at in first)
        print(f"| {target} | {cells} | {ratio} |")
    ends = [curve[-1] for curve in curves]
    cells = " | ".join(f"{at:.1f} ({error:.3f})" for at, error in ends)
    print(f"| Step {arguments.steps} | {cells} | {ends[0][0] / ends[1][0]:.2f} |")


def usage(process: int) -> tuple[float, float]:
    """Return the megabytes that a process holds, and its CPU seconds so far."""
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    ticks = int(fields[11]) + int(fields[12])
    return int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 1e6, ticks / os.sysconf("SC_CLK_TCK")


def crowd(arguments: argparse.Namespace) -> None:
    """Watch a server's memory while simulated workers push as fast as they can."""
    steps = 5
    print("| Workers | Memory after each step, MB | Push, MB | Server's CPU per push, ms |")
    print("|---|---|---|---|")
    for count in (4, 32, 256):
        config = stock_input(arguments.input, 10**6, 1)
        config = distributed(config, SERVER | {"batches_per_step": count, "timeout": 600})
        command = [arguments.deepwell, "serve", "input.json", "--listen", "127.0.0.1:0"]
        samples: list[tuple[float, float]] = []
        with tempfile.TemporaryDirectory() as name:
            (Path(name) / "input.json").write_text(json.dumps(config))
            with subprocess.Popen(
                [*command, "--threads", "1"], cwd=name, stderr=subprocess.PIPE, text=True
            ) as server:
                for line in server.stderr or ():
                    if found := re.search(r"weights at 127.0.0.1:(\d+)", line):
                        size = start_workers(int(found[1]), count)
                    if ": trn" in line and len(samples) < steps:
                        samples.append(usage(server.pid))
                        if len(samples) == steps:
                            server.terminate()
        memory = ", ".join(f"{megabytes:.0f}" for megabytes, _ in samples)
        cost = (samples[-1][1] - samples[0][1]) / ((steps - 1) * count)
        print(f"| {count} | {memory} | {size / 1e6:.2f} | {1000 * cost:.1f} |", flush=True)


def main() -> None:
    """Print one table."""
    parts = {part.__name__: part for part in (throughput, peer, straggler, crowd)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("input", type=Path)
    parser.add_argument("--deepwell", default="deepwell", type=program_path)
    parser.add_argument("--peer", type=Path, default="peer/bin", help="its python and torchrun")
    parser.add_argument("--repeats", type=int, default=5, help="of the throughput runs")
    parser.add_argument("--steps", type=int, default=300, help="of the straggler runs")
    parser.add_argument("--staleness", type=int, default=1)
    arguments = parser.parse_args()
    arguments.peer = arguments.peer.absolute()
    parts[arguments.part](arguments)


if __name__ == "__main__":
    main()

"""Time training and evaluation in Deepwell and in DeePMD-kit, in turn.

Both programs run their own `train` and `test` commands. Run it with nothing else on the machine.
"""

import argparse
import json
import os
import re
import tempfile
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from programs import STEP, SYSTEM, Run, peer_settings, program_path, run
from ratio_plot import as_svg
from workloads import BLOCKS, WORKLOADS, Workload, shape_of, timed_input, use_xyz, write_supercell

PRODUCTS = re.compile(r"([\d.]+) GFLOP in products")
MATMUL_RATE = re.compile(r"% +([\d.]+) +\d+  matmul\n")


@dataclass(frozen=True)
class Cost:
    """Of a step, or of a frame."""

    seconds: float
    megabytes: float
    gigaflops: float = 0  # In matrix products.


@dataclass(frozen=True)
class Program:
    """Deepwell, or one back end of DeePMD-kit, in a folder of its own."""

    command: list[str]
    settings: dict[str, str]
    folder: Path

    def call(self, *arguments: str, watch: re.Pattern[str] = STEP) -> Run:
        """Run one of its commands, which has to succeed."""
        return run([*self.command, *arguments], self.folder, self.settings, watch)

    def train(self, input_file: Path, block: int) -> Cost:
        """Leave the model in the folder."""
        self.folder.mkdir()
        return cost_of(self.call("train", str(input_file)), block)

    def test(self, model: str, systems: list[Path], passes: int = 1 + BLOCKS) -> list[Cost]:
        """Time all frames of each. The memory is that of the largest."""
        listed = [system for system in systems for _ in range(passes)]
        # The start of each system ends the one before it.
        (self.folder / "systems").write_text("".join(f"{path}\n" for path in [*listed, systems[0]]))
        done = self.call("test", "-m", model, "-f", "systems", watch=SYSTEM)
        return [
            cost_of(replace(done, marks=done.marks[at * passes :][: passes + 1]), frames)
            for at, (frames, _) in enumerate(map(shape_of, systems))
        ]

    def products(self, *arguments: str) -> float:
        """Return the GFLOP that Deepwell spends in the products of a command."""
        return float(PRODUCTS.findall(self.call(*arguments, "--profile").log)[0])


def cost_of(done: Run, block: int) -> Cost:
    """Take the fastest of the last blocks."""
    gaps = [later - earlier for earlier, later in pairwise(done.marks)]
    return Cost(min(gaps[-BLOCKS:]) / block, done.peak_megabytes)


def gemm_rate(own: Program, precision: str) -> float:
    """Return the most GFLOP/s that Deepwell reaches on square matrices which fit the cache."""
    dtype = "DT_DOUBLE" if precision == "float64" else "DT_FLOAT"
    graph = (
        f'node {{ name: "x" op: "Placeholder" attr {{ key: "dtype" value {{ type: {dtype} }} }} }}'
    )
    names = ["x", *(f"x{power}" for power in range(50))]
    for before, name in pairwise(names):
        graph += f'\nnode {{ name: "{name}" op: "MatMul" input: "{before}" input: "x" }}'
    (own.folder / "powers.pbtxt").write_text(graph)
    np.save(own.folder / "x.npy", np.eye(960, dtype=precision))
    command = ["graph", "run", "powers.pbtxt", "--feed", "x=x.npy", "--profile", "-o"]
    logs = [own.call(*command, f"{precision}-{attempt}").log for attempt in range(5)]
    return max(float(MATMUL_RATE.findall(log)[0]) for log in logs)


def measure_own(own: Program, input_file: Path, block: int, systems: list[Path]) -> list[Cost]:
    """Return the cost of a step, and then of a frame of each system."""
    costs = [own.train(input_file, block), *own.test("model.ckpt.dw", systems)]
    counts = [own.products("train", str(input_file)) / ((1 + BLOCKS) * block)]
    counts += [
        own.products("test", "-m", "model.ckpt.dw", "-s", str(system)) / shape_of(system)[0]
        for system in systems
    ]
    return [replace(cost, gigaflops=count) for cost, count in zip(costs, counts, strict=True)]


def measure_peer(
    peer: Program, input_file: Path, work: Workload, systems: list[Path]
) -> list[Cost]:
    """The same for a back end of DeePMD-kit."""
    step = peer.train(input_file, work.block)
    is_torch = "--pt" in peer.command
    model = "model.ckpt.pt"
    if work.compressed or not is_torch:
        model = "model.pth" if is_torch else "model.pb"
        peer.call("freeze", "-o", model)
    if work.compressed:
        peer.call("compress", "-i", model, "-o", f"compressed_{model}")
        model = f"compressed_{model}"
    if is_torch:  # Its neighbour search takes memory for all pairs: 98 GB for 12,288 atoms.
        systems = [system for system in systems if shape_of(system)[1] < 2000]
    return [step, *peer.test(model, systems)]


class Benchmark:
    """Prints each row as it is measured."""

    def __init__(self, arguments: argparse.Namespace) -> None:
        self.arguments = arguments
        self.threads = len(os.sched_getaffinity(0))
        self.water = (arguments.examples / "data/data_3").resolve()
        with tempfile.TemporaryDirectory() as folder:
            own = self.deepwell(Path(folder), self.threads)
            self.rates = {name: gemm_rate(own, name) for name in ("float64", "float32")}
        self.ratios: list[tuple[str, float, float]] = []

    def deepwell(self, folder: Path, threads: int) -> Program:
        """Return it on that many threads."""
        return Program([self.arguments.deepwell], {"OMP_NUM_THREADS": str(threads)}, folder)

    def compare(self, name: str, folder: Path) -> None:
        """Time one workload in both programs."""
        work = WORKLOADS[name]
        config = timed_input(work, self.arguments.examples)
        if work.data:
            xyz = self.arguments.datasets / f"{work.data}.xyz"
            systems = [use_xyz(config, xyz, self.arguments.deepwell, folder / "data")]
        else:
            systems = [
                write_supercell(self.water, folder / str(copies), copies, frames)
                for copies in ((1, 2, 4) if work.compressed else (1,))
                for frames in [max(1, work.block * work.batch // copies**3)]
            ]
        input_file = folder / "input.json"
        input_file.write_text(json.dumps(config))

        own = measure_own(
            self.deepwell(folder / "own", self.threads), input_file, work.block, systems
        )
        peers = {}
        for backend in work.backends:
            command = [self.arguments.dp, f"--{backend}"]
            peer = Program(command, peer_settings(self.threads), folder / backend)
            peers[backend] = measure_peer(peer, input_file, work, systems)
        rate = self.rates[config["model"]["descriptor"].get("precision", "float64")]
        kinds = ["step", *(f"{shape_of(system)[1]:,} atoms" for system in systems)]
        for at, kind in enumerate(kinds):
            theirs = {backend: costs[at] for backend, costs in peers.items() if at < len(costs)}
            self.print_row(f"{name}: {kind}", own[at], theirs, work.targets[at > 0], rate)

    def print_row(
        self, name: str, own: Cost, peers: dict[str, Cost], target: float, rate: float
    ) -> None:
        """Compare with the fastest back end, and with the one that takes the least memory."""
        fastest = min(peers, key=lambda backend: peers[backend].seconds)
        seconds = peers[fastest].seconds
        megabytes = min(cost.megabytes for cost in peers.values())
        self.ratios.append((name, seconds / own.seconds, target))
        print(
            f"| {name} | {1000 * own.seconds:.3g} / {1000 * seconds:,.1f} ({fastest}) "
            f"| **{seconds / own.seconds:.1f}** | {target} | {own.megabytes:.0f} / {megabytes:.0f} "
            f"| {own.gigaflops:.3g} | {own.gigaflops / own.seconds / rate:.0%} |",
            flush=True,
        )

    def scale(self, folder: Path) -> None:
        """Time the standard model on one thread, and on a million atoms."""
        work = replace(WORKLOADS["se_e2_a"], block=100)
        input_file = folder / "input.json"
        input_file.write_text(json.dumps(timed_input(work, self.arguments.examples)))
        cell = write_supercell(self.water, folder / "cell", 2, 20)
        one, many = (
            self.deepwell(folder / f"threads{at}", n) for at, n in enumerate((1, self.threads))
        )
        steps = [program.train(input_file, work.block) for program in (one, many)]
        frames = [program.test("model.ckpt.dw", [cell])[0] for program in (one, many)]
        print(
            f"\n{self.threads} threads against one: {steps[0].seconds / steps[1].seconds:.2f} for "
            f"a step, {frames[0].seconds / frames[1].seconds:.2f} for 1,536 atoms."
        )
        huge = write_supercell(self.water, folder / "huge", 18, 1)
        cost = many.test("model.ckpt.dw", [cell, huge], passes=1)[1]
        atoms = shape_of(huge)[1]
        slowing = cost.seconds / atoms / (frames[1].seconds / shape_of(cell)[1])
        print(
            f"{atoms:,} atoms: {cost.seconds:.1f} s and {cost.megabytes:.0f} MB, "
            f"{slowing:.2f} times the time per atom of 1,536."
        )


def main() -> None:
    """Print the table of docs/performance.md, and write its plot."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="DeePMD-kit's examples/water")
    parser.add_argument("datasets", type=Path, help="the folder with the XYZ files")
    parser.add_argument("--dp", default="dp", type=program_path, help="DeePMD-kit's command")
    parser.add_argument("--deepwell", default="deepwell", type=program_path)
    choices = [*WORKLOADS, "scale"]
    parser.add_argument("--only", nargs="+", choices=choices, default=choices, metavar="WORKLOAD")
    parser.add_argument("--plot", type=Path, default="speed.svg")
    arguments = parser.parse_args()

    benchmark = Benchmark(arguments)
    rates = " and ".join(f"{rate:.0f} in {name}" for name, rate in benchmark.rates.items())
    print(f"GEMM rate of {benchmark.threads} threads, GFLOP/s: {rates}.\n")
    print("| Work | Time, ms | Ratio | Target | Memory, MB | GFLOP | Of the GEMM rate |")
    print("|---|---|---|---|---|---|---|")
    for name in arguments.only:
        with tempfile.TemporaryDirectory() as folder:
            if name == "scale":
                benchmark.scale(Path(folder))
            else:
                benchmark.compare(name, Path(folder))
        arguments.plot.write_text(as_svg(benchmark.ratios))


if __name__ == "__main__":
    main()

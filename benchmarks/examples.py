"""Start each of DeePMD-kit's example inputs, and report whether its loss falls.

Only the frequency of the reports is changed. A run is stopped after a number of steps.
"""

import argparse
import json
import math
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from programs import program_path, run


def outcome(deepwell: str, path: Path, steps: int) -> tuple[str, str]:
    """Return "falls", "STALLS" or "refused", and the details. `path` may be overwritten."""
    config = json.loads(path.read_text())
    config["training"] |= {"disp_freq": 1, "disp_file": f"{path.stem}.out"}
    config["training"].pop("validation_data", None)
    path.unlink()
    path.write_text(json.dumps(config))

    done = run([deepwell, "train", path.name], path.parent, enough=steps, may_fail=True)
    if done.failed:
        return "refused", done.log.splitlines()[-1].partition("ERROR")[2].strip()
    lines = path.with_suffix(".out").read_text().splitlines()
    losses = [float(line.split()[1]) for line in lines if not line.startswith("#")]
    losses = [loss for loss in losses if not math.isnan(loss)]  # A batch without labels.
    third = len(losses) // 3
    first, last = statistics.mean(losses[:third]), statistics.mean(losses[-third:])
    return "falls" if last < first else "STALLS", f"{first:.3g} to {last:.3g}"


def main() -> int:
    """Print a line for each input. Fail if one trains and does not learn."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("examples", type=Path, help="DeePMD-kit's examples")
    parser.add_argument("patterns", nargs="*", default=["**/*.json"], help="globs below it")
    parser.add_argument("--deepwell", default="deepwell", help="Deepwell's command")
    parser.add_argument("--steps", type=int, default=30)
    arguments = parser.parse_args()

    verdicts = []
    with tempfile.TemporaryDirectory() as folder:
        mirror = Path(folder, "examples")
        shutil.copytree(
            arguments.examples.resolve(),
            mirror,
            copy_function=lambda source, target: Path(target).symlink_to(source),
        )
        for subfolder in mirror.glob("**/"):
            subfolder.chmod(0o700)
        for path in sorted({path for glob in arguments.patterns for path in mirror.glob(glob)}):
            verdict, details = outcome(program_path(arguments.deepwell), path, arguments.steps)
            verdicts.append(verdict)
            print(f"{verdict:8} {path.relative_to(mirror)}: {details}", flush=True)
    return int("STALLS" in verdicts)


if __name__ == "__main__":
    sys.exit(main())

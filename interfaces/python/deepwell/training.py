"""Training, by the `deepwell` program in a process of its own."""

import json
import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from .library import Error
from .programs import DEEPWELL

PathLike = str | os.PathLike[str]

_ERROR = re.compile(r"DEEPWELL ERROR +(.*)")


def train(
    config: PathLike | Mapping[str, Any],
    *,
    folder: PathLike = ".",
    restart: PathLike | None = None,
    init_model: PathLike | None = None,
    finetune: PathLike | None = None,
    model_branch: str | None = None,
    use_pretrain_script: bool = False,
    skip_neighbor_stat: bool = False,
    threads: int | None = None,
    device: str = "auto",
    verbose: bool = True,
) -> Path:
    """Train as `deepwell train` does in `folder`, and return the path of the last checkpoint.

    `config` is an input file, or what one holds. Paths are relative to the caller's folder, except
    that data is looked for in `folder` first, and that all output goes there. The log goes to
    `sys.stderr`. Ctrl-C saves a checkpoint to restart from, and raises KeyboardInterrupt.
    """
    folder = Path(folder).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    models = {"restart": restart, "init-model": init_model, "finetune": finetune}
    options = {name: Path(path).absolute() for name, path in models.items() if path is not None}
    values = {"model-branch": model_branch, "threads": threads, "device": device, **options}
    switches = {
        "use-pretrain-script": use_pretrain_script,
        "skip-neighbor-stat": skip_neighbor_stat,
        "log-level=WARNING": not verbose,
    }
    flags = [f"--{name}={value}" for name, value in values.items() if value is not None]
    flags += [f"--{name}" for name, is_on in switches.items() if is_on]
    with _as_file(config) as path:
        _run(["train", str(path), *flags], folder)
    return folder / (folder / "checkpoint").read_text().splitlines()[0]


@contextmanager
def _as_file(config: PathLike | Mapping[str, Any]) -> Iterator[Path]:
    if not isinstance(config, Mapping):
        yield Path(config).absolute()
        return
    # Relative data paths are looked for beside the input, so it lies in the caller's folder.
    with tempfile.NamedTemporaryFile("w", prefix=".input-", suffix=".json", dir=Path.cwd()) as file:
        json.dump(config, file, default=_as_json)
        file.flush()
        yield Path(file.name)


def _as_json(value: Any) -> Any:
    """For paths, other mappings than dict, and NumPy's numbers and arrays."""
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else os.fspath(value)


def _run(arguments: list[str], folder: Path) -> None:
    message = None
    # In a group of its own it misses the terminal's Ctrl-C, which would end it without saving.
    with subprocess.Popen(
        [DEEPWELL, *arguments],
        cwd=folder,
        stdin=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        errors="replace",
        process_group=0,
    ) as process:
        log = process.stderr or ()
        try:
            for line in log:
                sys.stderr.write(line)
                if found := _ERROR.search(line):
                    message = found[1]
            process.wait()
        except KeyboardInterrupt:
            process.terminate()
            sys.stderr.writelines(log)
            process.wait()
            raise
        finally:
            process.kill()  # After a second Ctrl-C, for example.
    if process.returncode != 0:
        raise Error(message or f"deepwell ended with status {process.returncode}")

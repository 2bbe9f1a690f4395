"""Builds the wheel: scikit-build-core, with the native libraries found or fetched, and carried."""

import os
import shlex
import subprocess
import sys
import tempfile
from importlib.metadata import distribution
from pathlib import Path

from scikit_build_core import build
from scikit_build_core.build import (
    build_sdist,
    get_requires_for_build_sdist,
    get_requires_for_build_wheel,
    prepare_metadata_for_build_wheel,
)

__all__ = [
    "build_sdist",
    "build_wheel",
    "get_requires_for_build_sdist",
    "get_requires_for_build_wheel",
    "prepare_metadata_for_build_wheel",
]

Settings = dict[str, str | list[str]]


def build_wheel(
    wheel_directory: str,
    config_settings: Settings | None = None,
    metadata_directory: str | None = None,
) -> str:
    if not cmake_finds_libraries():
        use_own_environment()
    lammps = distribution("lammps").locate_file("lammps")
    settings: Settings = {"cmake.define.DEEPWELL_LAMMPS": str(lammps), **(config_settings or {})}
    with tempfile.TemporaryDirectory() as scratch:
        plain = Path(scratch, build.build_wheel(scratch, settings, metadata_directory))
        # The libraries get names of their own, and so cannot clash with those of other packages.
        # MPI has to be the one whose launcher starts the job.
        repair = [sys.executable, "-m", "auditwheel", "repair", "--exclude", "libmpi*"]
        # conda-forge's C library marks every program as x86-64-v2, which NumPy needs anyway.
        repair.append("--disable-isa-ext-check")
        subprocess.run([*repair, "--wheel-dir", Path(scratch, "repaired"), plain], check=True)
        (wheel,) = Path(scratch, "repaired").iterdir()
        Path(wheel_directory, wheel.name).write_bytes(wheel.read_bytes())
        return wheel.name


def cmake_finds_libraries() -> bool:
    with tempfile.TemporaryDirectory() as folder:
        arguments = ["-G", "Ninja", "-DDEEPWELL_TESTS=OFF"]
        arguments += shlex.split(os.environ.get("CMAKE_ARGS", ""))
        probe = subprocess.run(
            ["cmake", "-S", ".", "-B", folder, *arguments], capture_output=True, text=True
        )
    if probe.returncode != 0:
        print(f"{probe.stderr}\nThe compiler and the libraries will come from conda-forge.")
    return probe.returncode == 0


def use_own_environment() -> None:
    """Install what ./run installs, and build with that."""
    script = """
        root=$PWD
        source scripts/setup.sh
        locked install_environment "$root/environment.yml" "$prefix"
        use_toolchain
        env -0
    """
    listed = subprocess.run(["bash", "-euc", script], check=True, stdout=subprocess.PIPE).stdout
    os.environ.clear()
    for entry in listed.split(b"\0")[:-1]:
        name, _, value = entry.partition(b"=")
        os.environb[name] = value

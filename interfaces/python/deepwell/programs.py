"""The native programs that the package carries."""

import os
import signal
import sys
from pathlib import Path
from typing import NoReturn

DEEPWELL = Path(__file__).parent / "bin" / "deepwell"


def main() -> NoReturn:
    """Become the `deepwell` program."""
    for ignored_by_python in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(ignored_by_python, signal.SIG_DFL)
    os.execv(DEEPWELL, ["deepwell", *sys.argv[1:]])


def lammps_plugin_path() -> str:
    """Return the folder for LAMMPS_PLUGIN_PATH. The LAMMPS of PyPI asks for it by itself."""
    return str(Path(__file__).parent / "lib" / "lammps")

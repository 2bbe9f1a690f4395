"""Machine-learned interatomic potentials, with DeePMD-kit's inputs, models and Python interface.

`deepwell.infer` evaluates models, `deepwell.calculator` serves ASE, and `train` trains.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .infer import DeepPot, set_threads
    from .library import Error
    from .library import version as __version__
    from .training import train

__all__ = ["DeepPot", "Error", "__version__", "set_threads", "train"]

# The `deepwell` and `lmp` commands import this package too, and should not wait for NumPy.
_HOMES = {
    "DeepPot": (".infer", "DeepPot"),
    "Error": (".library", "Error"),
    "__version__": (".library", "version"),
    "set_threads": (".infer", "set_threads"),
    "train": (".training", "train"),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in ("calculator", "infer"):
            return import_module(f".{name}", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        module, attribute = _HOMES[name]
        return getattr(import_module(module, __name__), attribute)

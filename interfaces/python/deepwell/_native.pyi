from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

version: str

class Error(RuntimeError): ...

def set_threads(count: int, /) -> None: ...

class Type:
    name: str | None
    mass: float
    contributes: bool
    has_spin: bool

class Info:
    cutoff: float
    types: list[Type]
    kind: str
    label: str
    output_width: int
    intensive: bool
    descriptor_width: int
    fparam_width: int
    aparam_width: int
    charge_spin_width: int
    spin_width: int
    has_default_fparam: bool
    has_default_charge_spin: bool
    settings: str
    device: str

class Model:
    info: Info
    def __init__(self, path: str, head: str, device: str, /) -> None: ...
    def evaluate(
        self,
        types: NDArray[np.int32],
        periodic: Sequence[bool],
        inputs: Mapping[str, NDArray[np.float64]],
        outputs: Mapping[str, NDArray[np.float64]],
    ) -> None: ...

"""Kernel Tuner's helpers for the results of `tune_kernel`."""

import json
import math
from collections.abc import Collection, Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

Record = dict[str, Any]


class ErrorConfig(str):
    """Stands in for the time of a configuration that failed, and is its own name as text.

    It sorts after every number, so that `min(results, key=lambda r: r["time"])` skips failures.
    """

    __slots__ = ()

    def __new__(cls, *_text: object) -> "ErrorConfig":
        return super().__new__(cls, cls.__name__)

    def __lt__(self, other: object) -> bool:
        return isinstance(other, str) and super().__lt__(other)

    def __gt__(self, other: object) -> bool:
        return not isinstance(other, str) or super().__gt__(other)


class InvalidConfig(ErrorConfig):
    """The device refused the launch."""


class CompilationFailedConfig(ErrorConfig):
    """The compiler refused the source."""


class RuntimeFailedConfig(ErrorConfig):
    """The kernel crashed, hung or gave a wrong result."""


class NpEncoder(json.JSONEncoder):
    """Writes NumPy's scalars and arrays as JSON."""

    def default(self, o: object) -> Any:
        return o.tolist() if isinstance(o, np.generic | np.ndarray) else super().default(o)


def _can_win(record: Record, objective: str) -> bool:
    if "__error__" in record or record.get("tunefork_suspect"):
        return False
    return isinstance(record[objective], Real) and not math.isnan(record[objective])


def get_best_config(
    results: Sequence[Record], objective: str = "time", objective_higher_is_better: bool = False
) -> Record:
    """The result with the best objective. Raises ValueError if every configuration failed."""
    contenders = [record for record in results if _can_win(record, objective)]
    if not contenders:
        raise ValueError(f"no result has a value for '{objective}'")
    choose = max if objective_higher_is_better else min
    return choose(contenders, key=lambda record: record[objective])


def get_config_string(
    params: Mapping[str, object],
    keys: Collection[str] | None = None,
    units: Mapping[str, str] | None = None,
) -> str:
    """A result as "a=1, time=0.280ms"."""

    def spell(name: str, value: object) -> str:
        unit = "" if isinstance(value, ErrorConfig) else (units or {}).get(name, "")
        return f"{name}={value:.3f}{unit}" if isinstance(value, float) else f"{name}={value}{unit}"

    return ", ".join(spell(*item) for item in params.items() if not keys or item[0] in keys)

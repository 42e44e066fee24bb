"""Measures how far each configuration's output is from the answer."""

import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ._arrays import Array
from .errors import UnsupportedError
from .observers import OutputObserver

Metric = Callable[[Array, Array], Any]

_ABBREVIATIONS = {
    "meansquared": "mse",
    "rootmeansquared": "rmse",
    "normalizedrootmeansquared": "nrmse",
    "absolute": "mae",
    "meanabsolute": "mae",
    "relative": "mre",
    "meanrelative": "mre",
    "maximum": "max",
    "maximumabsolute": "max",
    "maximumrelative": "maxrel",
}


def _named_metric(name: str, floor: float) -> Metric:
    def relative(answer: Array, difference: Array) -> Any:
        return difference / np.maximum(abs(answer), floor)

    of_difference: dict[str, Metric] = {
        "mse": lambda _, difference: np.mean(difference**2),
        "rmse": lambda _, difference: np.sqrt(np.mean(difference**2)),
        "nrmse": lambda answer, difference: np.linalg.norm(difference) / np.linalg.norm(answer),
        "mae": lambda _, difference: np.mean(difference),
        "mre": lambda answer, difference: np.mean(relative(answer, difference)),
        "max": lambda _, difference: np.max(difference),
        "maxrel": lambda answer, difference: np.max(relative(answer, difference)),
    }
    key = re.sub(r"error|[\s_-]", "", name.lower())
    chosen = of_difference.get(_ABBREVIATIONS.get(key, key))
    if not chosen:
        raise UnsupportedError(f"metric '{name}': use {', '.join(of_difference)} or a function")

    def metric(answer: Array, output: Array) -> Any:
        wide = answer.astype(np.result_type(answer, np.float64)).ravel()
        return chosen(wide, abs(wide - output.ravel()))

    return metric


class AccuracyObserver(OutputObserver):
    """Adds the largest error among the outputs under `key`, by a named metric or a function."""

    def __init__(
        self, metric: str | Metric | None = None, key: str = "error", *, atol: float = 1e-8
    ) -> None:
        self.key = key
        self.metric = metric if callable(metric) else _named_metric(metric or "rmse", atol)
        self.result: float | None = None

    def process_output(self, answer: Sequence[Any], output: Sequence[Any]) -> None:
        pairs = zip(answer, output, strict=True)
        self.result = max(float(self.metric(*pair)) for pair in pairs if pair[0] is not None)

    def get_results(self) -> dict[str, Any]:
        return {self.key: self.result}

"""Kernel Tuner's strategies, budgets and objectives as the tuner's settings."""

import random
from collections.abc import Mapping
from typing import Any

from ..errors import InvalidError, UnsupportedError
from .space import Space

# Kernel Tuner's strategies end after some number of generations or steps; ours need a budget.
_DEFAULT_TRIALS = 100
_DEFAULT_FRACTION = 0.1
_END_BY_THEMSELVES = {"brute_force", "exhaustive", "auto"}

_MINIMISED = {"time", "energy", "cost", "loss"}
_MAXIMISED = {"fitness", "GB/s", "TB/s"} | {
    prefix + unit for prefix in "GT" for unit in ("FLOP/s", "FLOPS/W", "FLOP/J")
}


def read_objectives(objective: Any, higher_is_better: Any, objectives: Any) -> dict[str, bool]:
    """Each objective, and whether it is maximised."""
    if objectives:
        if not isinstance(objectives, Mapping) or objective or higher_is_better is not None:
            raise InvalidError(
                "objectives must be a dict, and replaces objective and its direction"
            )
        chosen = dict(objectives)
    elif isinstance(objective, list | tuple):
        if not isinstance(higher_is_better, list | tuple) or len(higher_is_better) != len(
            objective
        ):
            raise InvalidError("objective_higher_is_better needs an entry for each objective")
        chosen = dict(zip(objective, higher_is_better, strict=True))
    else:
        name = objective or "time"
        if higher_is_better is None and name not in _MINIMISED | _MAXIMISED:
            raise InvalidError(f"objective_higher_is_better is needed for the objective '{name}'")
        chosen = {name: name in _MAXIMISED if higher_is_better is None else higher_is_better}
    if len(chosen) > 2:
        raise UnsupportedError("objectives: a Pareto front can have at most two")
    return {name: bool(maximised) for name, maximised in chosen.items()}


def figure_name(objective: str) -> str:
    """Keeps the caller's results apart from the figures that the library gives a meaning to."""
    is_taken = objective in ("energy", "power", "error", "energy_j", "power_w", "time_ms")
    return f"{objective} (user)" if is_taken else objective


def objective_settings(objectives: Mapping[str, bool]) -> dict[str, object]:
    keys = [("objective", "maximize"), ("pareto", "pareto_maximize")]
    settings: dict[str, object] = {}
    for (which, direction), (name, maximised) in zip(keys, objectives.items(), strict=False):
        settings |= {which: figure_name(name), direction: maximised}
    return settings


def search_settings(
    strategy: object, strategy_options: Mapping[str, Any] | None, seed: int | None, space: Space
) -> dict[str, object]:
    name = strategy or "brute_force"
    if not isinstance(name, str):
        raise UnsupportedError(
            "strategy: searching happens in the C library, so it must be a name; "
            "<tunefork/searcher.h> takes a strategy of your own"
        )
    options = dict(strategy_options or {})
    if not options.pop("constraint_aware", True):
        raise UnsupportedError("constraint_aware: every searcher keeps to the restrictions")
    trials, seconds = options.pop("max_fevals", None), options.pop("time_limit", None)
    settings: dict[str, object] = {
        "searcher": name,
        "seed": random.SystemRandom().getrandbits(31) if seed is None else seed,
        "max_trials": None if trials is None else int(trials),
        "max_time": None if seconds is None else float(seconds),
    }
    if (start := options.pop("x0", None)) is not None:
        if len(start) != len(space.values):
            raise InvalidError("x0 needs a value for each parameter")
        settings["start"] = space.config(dict(zip(space.values, start, strict=True)))
    if name == "random_sample" and trials is None:
        options.setdefault("fraction", _DEFAULT_FRACTION)
    elif trials is None and seconds is None and name not in _END_BY_THEMSELVES:
        settings["max_trials"] = _DEFAULT_TRIALS
    return settings | {"options": options}

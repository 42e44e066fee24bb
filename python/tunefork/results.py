"""What tuning finds, as plain Python data."""

import ctypes as c
import json
from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

from ._library import decode, encode, lib, take_text
from ._values import Config, config_text, read_config, read_figures

if TYPE_CHECKING:
    import pandas


@dataclass(frozen=True)
class Device:
    backend: str
    index: int
    name: str
    vendor: str
    architecture: str
    type: str
    driver: str
    compiler: str
    id: str
    compute_units: int
    memory_bytes: int
    max_threads: int


@dataclass(frozen=True)
class Trial:
    """What became of one configuration."""

    config: Config
    outcome: str
    """"correct", "wrong", "compile", "launch", "crash" or "timeout"."""
    time_ms: float
    """NaN unless the trial is correct, as is `objective`."""
    objective: float
    samples_ms: tuple[float, ...] = field(repr=False)
    figures: dict[str, float] = field(repr=False)
    counters: dict[str, float] = field(repr=False)
    log: str = field(repr=False)

    @property
    def correct(self) -> bool:
        return self.outcome == "correct"

    def row(self) -> dict[str, Any]:
        """Everything in one flat dict. A parameter keeps its name if anything else shares it."""
        own = {"outcome": self.outcome, "time_ms": self.time_ms, "objective": self.objective}
        rest = own | self.figures | self.counters | {"log": self.log}
        return self.config | {
            f"trial_{name}" if name in self.config else name: value for name, value in rest.items()
        }


@dataclass(frozen=True, repr=False)
class Result:
    """One search. Iterating gives a row for each trial, so `pandas.DataFrame(result)` works."""

    best: Trial | None
    """The winner as it was timed in the finals; None if nothing was correct."""
    trials: list[Trial]
    device: Device
    summary: dict[str, Any]
    """What `tunefork tune --json` prints."""
    others: "list[Result]"
    """The searches at further sizes, on other kinds of device or with further seeds."""

    @property
    def interrupted(self) -> bool:
        searches = [self.summary, *self.summary.get("searches", ())]
        return any(search.get("stop") == "interrupted" for search in searches)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (trial.row() for trial in self.trials)

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(list(self))

    def __repr__(self) -> str:
        best = "none correct"
        if self.best:
            best = f"best {config_text(self.best.config)} at {self.best.time_ms:.4g} ms"
        return f"<Result of {len(self.trials)} trials{', interrupted' * self.interrupted}: {best}>"


def read_device(device: int) -> Device:
    def read(name: str, kind: object) -> Any:
        if kind is int:
            return lib.tfk_device_number(device, encode(name))
        return decode(lib.tfk_device_text(device, encode(name)))

    return Device(*(read(item.name, item.type) for item in fields(Device)))


def read_trial(trial: object) -> Trial:
    count = c.c_size_t()
    samples = lib.tfk_trial_samples_ms(trial, c.byref(count))
    return Trial(
        config=read_config(lib.tfk_trial_config(trial)),
        outcome=decode(lib.tfk_outcome_name(lib.tfk_trial_outcome(trial))),
        time_ms=lib.tfk_trial_time_ms(trial),
        objective=lib.tfk_trial_objective(trial),
        samples_ms=tuple(samples[: count.value]),
        figures=read_figures(lib.tfk_trial_figures(trial)),
        counters=read_figures(lib.tfk_trial_counters(trial)),
        log=decode(lib.tfk_trial_log(trial)),
    )


def read_result(first: object) -> Result:
    summary = json.loads(take_text(lib.tfk_result_summary(first)))

    def read(search: object) -> Result:
        best, count = lib.tfk_result_best(search), lib.tfk_result_trial_count(search)
        trials = [read_trial(lib.tfk_result_trial(search, i)) for i in range(count)]
        device = read_device(lib.tfk_result_device(search))
        return Result(read_trial(best) if best else None, trials, device, summary, [])

    result, search = read(first), first
    while search := lib.tfk_result_next(search):
        result.others.append(read(search))
    return result

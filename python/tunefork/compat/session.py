"""One call of `tune_kernel`: runs the tuner, prints as Kernel Tuner does, and gathers results."""

import dataclasses
import functools
import logging
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Any

from .._tuner import Tuner
from .._values import config_text
from ..errors import Error, InvalidError, UnavailableError, UnsupportedError
from ..problem import Problem
from ..results import Device, Result, Trial
from ..tuning import devices, using
from ..util import Record, get_best_config, get_config_string
from .cache import Cache
from .call import Call, logger
from .checking import Checking
from .observing import Observing
from .records import COSTS, Records
from .source import Source
from .space import Space

_UNITS = {"time": "ms"}


@dataclasses.dataclass
class Session:
    call: Call
    problem: Problem
    space: Space
    checking: Checking
    observing: Observing
    records: Records
    cache: Cache | None
    objectives: Mapping[str, bool]
    settings: dict[str, object]
    verbose: bool
    quiet: bool
    warnings: list[str] = dataclasses.field(default_factory=list)

    def prepare_simulation(self) -> None:
        if not self.cache or not self.cache.records:
            raise InvalidError("simulation_mode needs a cache file that holds results")
        self.settings["simulate"] = self.cache.path

    def prepare(self, is_observed: bool, parallel: bool | int | None) -> None:
        source = Source(self.call, self.space)
        source.add_to(self.problem)
        self.checking.add_to(self.problem, source)
        self._backend = source.backend
        self.settings |= {"device": self.call.device or None, "energy": self.observing.needs_energy}
        if parallel:
            self._share_among_devices(parallel, is_observed)
        if is_observed:
            self.observing.add_to(self.problem, self._device)
        if self.cache:
            self.cache.use_on(self._device.name)
            self.settings["known"] = self.cache.path if self.cache.records else None
        if is_observed or self.cache:
            self.settings["device"] = self.settings["device"] or self._index_of_device()

    def _index_of_device(self) -> int | None:
        return None if self._backend == "c" else self._device.index

    @functools.cached_property
    def _devices(self) -> list[Device]:
        return devices(self._backend)

    @property
    def _device(self) -> Device:
        chosen = [item for item in self._devices if item.index == self.call.device]
        if not self.call.device:
            chosen = [item for item in self._devices if item.type == "GPU"] or chosen
        if not chosen:
            raise UnavailableError(f"there is no {self._backend} device {self.call.device}")
        return chosen[0]

    def _share_among_devices(self, parallel: bool | int, is_observed: bool) -> None:
        alike = [item.index for item in self._devices if item.name == self._device.name]
        if parallel is not True and not 1 <= parallel <= len(alike):
            raise InvalidError(f"parallel is {parallel}, but there are {len(alike)} such devices")
        chosen = alike if parallel is True else alike[:parallel]
        if len(chosen) > 1 and is_observed:
            raise UnsupportedError("parallel: observers can watch only one device")
        if len(chosen) > 1:
            self.settings["device"] = chosen

    def _say(self, line: str) -> None:
        logger.info(line)
        if not self.quiet:
            print(line)

    def _show(self, trial: Trial) -> None:
        record = self.records.store(trial)
        if self.quiet and not logger.isEnabledFor(logging.INFO):
            return
        line = get_config_string(record, self.records.shown_keys, _UNITS)
        if not trial.correct:
            line += f" ({trial.outcome})" + (f": {trial.log.strip()}" if self.verbose else "")
        self._say(line)

    def tune(self) -> tuple[list[Record], dict[str, Any]]:
        guard = self.problem._guard
        tuner = Tuner(guard, self.settings, on_trial=self._show, metrics=self.records.figures)
        with ExitStack() as stack:
            stack.callback(self.observing.stop_polling)
            if self.cache:
                stack.callback(self.cache.close)
            with using(self.problem) as handle:
                result = tuner.search("tune", handle)
            self.warnings += tuner.warnings
            if not result.interrupted and "simulate" not in self.settings:
                self._report_failures(result)
                self._mark_suspects(result)
            results = [self.records.store(trial) for trial in self._in_order(result.trials)]
        if result.interrupted:
            where = self.cache.path if self.cache else result.summary.get("db")
            interrupt = KeyboardInterrupt(f"{len(results)} results are kept in {where}")
            vars(interrupt)["results"] = results
            raise interrupt
        return results, self._environment(result, results)

    def _in_order(self, trials: list[Trial]) -> list[Trial]:
        """Brute force lists the product of the values, however the compilers finished."""
        if self.settings["searcher"] != "brute_force":
            return trials
        places = {
            name: {self.space.config({name: value})[name]: i for i, value in enumerate(values)}
            for name, values in self.space.values.items()
        }
        return sorted(trials, key=lambda trial: [places[n][trial.config[n]] for n in places])

    def _report_failures(self, result: Result) -> None:
        """Kernel Tuner stops at a broken kernel, so going on must not hide one."""
        broken = [t for t in result.trials if t.outcome in ("wrong", "crash", "timeout")]
        if not result.best:
            broken += [trial for trial in result.trials if trial.outcome == "compile"]
        if broken:
            first = broken[0]
            what = "verification failed" if first.outcome == "wrong" else f"{first.outcome} failure"
            example = f"{what} for {config_text(first.config)}: {first.log.strip()}"
            if not result.best:
                raise Error(f"no configuration is correct; {example}")
            self.warnings.append(f"{len(broken)} of {len(result.trials)} cannot win; {example}")

    def _mark_suspects(self, result: Result) -> None:
        if result.best and not self.checking.is_survey:
            # A cache may have marked it before there was an answer to check it against.
            self.records.at(result.best.config).pop("tunefork_suspect", None)
        default = (result.summary.get("default") or {}).get("config", {})
        suspects, warning = self.checking.survey(self.problem, result.trials, default)
        for trial in suspects:
            self.records.of(trial)["tunefork_suspect"] = True
        if warning:
            self.warnings.append(warning)

    def _winner(self, result: Result, results: list[Record]) -> Record | list[Record] | None:
        if not result.best:
            return None
        if len(self.objectives) > 1:
            front = [self.records.at(member["config"]) for member in result.summary["pareto"]]
            return [record for record in front if not record.get("tunefork_suspect")]
        winner = self.records.at(result.best.config)
        if winner.get("tunefork_suspect"):
            return get_best_config(results, *next(iter(self.objectives.items())))
        return winner

    def _environment(self, result: Result, results: list[Record]) -> dict[str, Any]:
        is_simulated = "simulate" in self.settings
        env: dict[str, Any] = {
            "device_name": self.cache.device_name if self.cache else result.device.name,
            "device_properties": dataclasses.asdict(result.device),
            "iterations": self.settings["repeats"],
            "compiler_options": list(self.call.compiler_options or ()),
            "simulation": is_simulated,
            "tunefork": result.summary,
        }
        totals = {f"total_{key}": sum(record[key] for record in results) for key in COSTS}
        breakdown = result.summary.get("breakdown", {})
        env |= totals | {"total_strategy_time": breakdown.get("search_ms", 0.0)}
        env["overhead_time"] = breakdown.get("startup_ms", 0.0) + breakdown.get("store_ms", 0.0)
        if is_simulated:
            env["simulated_time"] = sum(totals.values())
        winner = self._winner(result, results)
        if winner is None:
            self._say("no results to report")
            return env
        self._say(f"\nbest performing configuration for {', '.join(self.objectives)}:")
        for record in winner if isinstance(winner, list) else [winner]:
            self._say(get_config_string(record, self.records.shown_keys, _UNITS))
        return env | {"best_config": winner}

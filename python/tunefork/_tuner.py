"""One run of the library's tuner, with its settings and callbacks."""

import enum
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager

from ._guard import Guard, signals_deferred
from ._library import LISTENER, METRICS, OK, Handle, call, decode, fetch, lib
from ._progress import Progress
from ._values import option_text, write_figures
from .results import Result, Trial, read_result, read_trial

OnTrial = Callable[[Trial], object]
Metrics = Callable[[Trial], Mapping[str, float]]


class _Event(enum.IntEnum):
    START = 0
    TRIAL = 1
    REUSED = 2
    TICK = 4
    FINALS = 5
    NOTE = 6
    WARNING = 7


def spell(settings: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    """Keyword arguments as the names and texts of the command's flags."""
    for name, value in settings.items():
        if name == "options" and isinstance(value, Mapping):
            for key, item in value.items():
                yield "option", f"{key}={option_text(key, item)}"
        elif name in ("start", "prior") and isinstance(value, list | tuple):
            yield from ((name, option_text(name, item)) for item in value)
        elif name in ("max_time", "timeout", "compile_timeout") and isinstance(value, int | float):
            yield name.replace("_", "-"), f"{value}s"
        elif value is not None:
            yield name.replace("_", "-"), option_text(name, value)


class Tuner:
    def __init__(
        self,
        guard: Guard,
        settings: Mapping[str, object],
        progress: bool = False,
        on_trial: OnTrial | None = None,
        metrics: Metrics | None = None,
    ) -> None:
        self._handle = Handle(fetch("tuner_create"), "tuner_destroy")
        self._guard = guard
        self._progress = Progress() if progress else None
        self._on_trial = on_trial
        self._metrics = metrics
        self._continues = True
        self.warnings: list[str] = []
        for name, text in spell(settings):
            call("tuner_set", self._handle, name, text)

    def _interrupt(self) -> None:
        lib.tfk_tuner_interrupt(self._handle)

    def _listen(self, _user: None, event: int) -> bool:
        if self._guard.run(self._handle_event, event) != OK:
            self._interrupt()
        return self._continues

    def _handle_event(self, event: int) -> None:
        kind = lib.tfk_event_get_kind(event)
        if kind == _Event.START:
            self._continues = True
        elif kind == _Event.WARNING:
            self.warnings.append(decode(lib.tfk_event_message(event)))
        elif kind in (_Event.TRIAL, _Event.REUSED) and self._on_trial:
            self._continues &= self._on_trial(read_trial(lib.tfk_event_trial(event))) is not False
        if self._progress and kind in (_Event.START, _Event.NOTE):
            self._progress.announce(event)
        elif self._progress and kind in (_Event.TRIAL, _Event.REUSED, _Event.TICK, _Event.FINALS):
            self._progress.draw(event, force=kind == _Event.FINALS)

    def _add_metrics(self, trial: int, figures: int) -> None:
        if self._metrics:
            write_figures(figures, self._metrics(read_trial(trial)))

    @contextmanager
    def running(self) -> Iterator[Handle]:
        listener = LISTENER(self._listen)
        metrics = METRICS(
            lambda _user, trial, figures, _err: self._guard.run(self._add_metrics, trial, figures)
        )
        lib.tfk_tuner_set_listener(self._handle, listener, None)
        if self._metrics:
            lib.tfk_tuner_set_metrics(self._handle, metrics, None)
        try:
            with self._guard.raising(), signals_deferred(self._guard, self._interrupt):
                yield self._handle
        finally:
            if self._progress:
                self._progress.close()

    def search(self, function: str, subject: object) -> Result:
        """Calls tfk_tune() or tfk_replay(). Ctrl-C gives the result so far, if there is one."""
        found = None
        try:
            with self.running() as tuner:
                found = Handle(fetch(function, tuner, subject), "result_destroy")
        except KeyboardInterrupt:
            if found is None or not (result := read_result(found)).interrupted:
                raise
            return result
        return read_result(found)


def warn_caller(messages: Iterable[str]) -> None:
    """Issues warnings from a public function, at the line that called it."""
    for message in messages:
        warnings.warn(message, stacklevel=3)

"""The base classes of observers."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

from ..results import Device


class BenchmarkObserver(ABC):
    """Watches the timed samples of each configuration. The kernel runs in another process."""

    figures: Mapping[str, str] = MappingProxyType({})
    """Results that Tunefork measures itself: each one's name, and that of the trial's figure."""

    def register_device(self, dev: Device) -> None:
        self.dev = dev

    def register_configuration(self, params: dict[str, Any]) -> None:
        """Called before the first sample of a configuration."""
        return

    def before_start(self) -> None:
        """Called before each sample, while the device is idle."""
        return

    def after_start(self) -> None:
        """Called as the sample starts."""
        return

    def during(self) -> None:
        """Called again and again while the sample runs, on another thread."""
        return

    def after_finish(self) -> None:
        """Called once the sample has ended."""
        return

    @abstractmethod
    def get_results(self) -> dict[str, Any]:
        """What was seen of this configuration. The observer then starts afresh."""


class IterationObserver(BenchmarkObserver):
    """Another name for an observer of each sample."""


class OutputObserver(BenchmarkObserver):
    """Sees each configuration's output. Unless there is a `verify`, no output is then wrong."""

    @abstractmethod
    def process_output(self, answer: Sequence[Any], output: Sequence[Any]) -> None:
        """Both have an entry for each argument, which is None where there is no answer."""

"""Kernel Tuner's observers, which add their own measurements to each result."""

from .observer import BenchmarkObserver, IterationObserver, OutputObserver

__all__ = ["BenchmarkObserver", "IterationObserver", "OutputObserver"]

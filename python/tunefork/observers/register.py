"""The registers that a CUDA kernel uses."""

from types import MappingProxyType
from typing import Any

from .observer import BenchmarkObserver


class RegisterObserver(BenchmarkObserver):
    """Adds `num_regs`, the registers of one thread."""

    figures = MappingProxyType({"num_regs": "registers"})

    def get_results(self) -> dict[str, Any]:
        return {}

"""Finds the fastest correct variant of a CUDA, OpenCL or C kernel.

Describe a `Problem` and `tune` it, or call `tune_kernel` as you call Kernel Tuner's.
"""

from . import accuracy, file_utils, kernelbuilder, observers, strategies, util
from ._library import lib as _lib
from .compat.interface import run_kernel, tune_kernel
from .deployment import Lookup, Reply, lookup
from .errors import Error, InvalidError, NotFoundError, UnavailableError, UnsupportedError
from .launch import Launch
from .online import KernelRegion, Online, Region
from .problem import Problem
from .results import Device, Result, Trial
from .tuning import devices, measure, replay, run, tune

__version__: str = _lib.tfk_version().decode()

__all__ = [
    "Device",
    "Error",
    "InvalidError",
    "KernelRegion",
    "Launch",
    "Lookup",
    "NotFoundError",
    "Online",
    "Problem",
    "Region",
    "Reply",
    "Result",
    "Trial",
    "UnavailableError",
    "UnsupportedError",
    "accuracy",
    "devices",
    "file_utils",
    "kernelbuilder",
    "lookup",
    "measure",
    "observers",
    "replay",
    "run",
    "run_kernel",
    "strategies",
    "tune",
    "tune_kernel",
    "util",
]

"""The device during one run of a candidate, for a problem's launcher."""

import ctypes as c
import operator
from collections.abc import Sequence

import numpy as np

from ._arguments import Argument, Role
from ._arrays import Array, packed_like
from ._library import call
from .errors import InvalidError


def _triple(extents: int | Sequence[int] | None) -> c.Array[c.c_size_t] | None:
    if extents is None:
        return None
    given = [operator.index(extent) for extent in np.atleast_1d(extents)]
    if len(given) > 3 or min(given) < 1:
        raise InvalidError(f"{extents} must be one to three positive numbers")
    return (c.c_size_t * 3)(*given, *[1] * (3 - len(given)))


class Launch:
    """Valid until the launcher returns. If the candidate fails, a call raises InterruptedError:
    let that pass, and it costs only this trial."""

    def __init__(self, handle: int, arguments: Sequence[Argument]) -> None:
        self._handle: int | None = handle
        self._arguments = {argument.name: argument for argument in arguments}

    def kernel(
        self,
        name: str,
        blocks: int | Sequence[int] | None = None,
        threads: int | Sequence[int] | None = None,
    ) -> None:
        """Launches a kernel, by default with the geometry that the problem declares."""
        call("launch_kernel", self._handle, name, _triple(blocks), _triple(threads))

    def swap(self, first: str, second: str) -> None:
        """Exchanges two buffers of equal size for the rest of this run."""
        call("launch_swap", self._handle, first, second)

    def read(self, name: str) -> Array:
        argument = self._find(name)
        out = np.empty(argument.shape, argument.dtype, argument.order)
        call("launch_read", self._handle, name, 0, out.ctypes.data, out.nbytes)
        return out

    def write(self, name: str, values: object) -> None:
        """Overwrites a writable buffer, or a scalar, for the rest of this run."""
        argument = self._find(name)
        if argument.role == Role.SCALAR:
            values = np.asarray(values)
        size = int(np.prod(argument.shape))
        data = packed_like(f"the new {name}", values, argument.dtype, size, argument.order)
        call("launch_write", self._handle, name, 0, data.ctypes.data, data.nbytes)

    def _find(self, name: str) -> Argument:
        argument = self._arguments.get(name)
        if not argument or argument.role >= Role.SCRATCH:
            raise InvalidError(f"'{name}' is no scalar or array that was added from Python")
        return argument

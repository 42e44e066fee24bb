"""Arrays of NumPy, CuPy, PyTorch and others, as the bytes and types that kernels see."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from . import _cuda
from .errors import InvalidError

Array = NDArray[Any]
Order = Literal["C", "F"]

# NumPy has no such type of its own.
_BFLOAT16 = np.dtype([("bfloat16", np.uint16)])


def type_name(name: str, dtype: np.dtype[Any]) -> str:
    """The library's name for a type of element. Records are bytes to it."""
    if dtype == _BFLOAT16 or dtype.name == "bfloat16":
        return "bfloat16"
    if dtype.name == "float16":
        return "half"  # to the library, float16 is a vector of 16 floats
    if dtype.names and not dtype.hasobject:
        return "uint8"
    if dtype.kind in "biuf" and dtype.itemsize <= 8 or dtype.name in ("complex64", "complex128"):
        return dtype.name
    raise TypeError(f"{name} has the dtype {dtype}, which a kernel cannot take")


def _detached(array: Any) -> Any:
    """A tensor that records gradients does not show its memory."""
    return array.detach() if getattr(array, "requires_grad", False) else array


@dataclass(frozen=True)
class DeviceArray:
    """What `__cuda_array_interface__` says of an array."""

    address: int
    shape: tuple[int, ...]
    strides: tuple[int, ...] | None
    dtype: np.dtype[Any]
    read_only: bool

    @staticmethod
    def of(array: object) -> "DeviceArray | None":
        about = getattr(_detached(array), "__cuda_array_interface__", None)
        if about is None:
            return None
        if about.get("mask") is not None:
            raise TypeError("a kernel cannot take a masked array")
        dtype = np.dtype(about["typestr"])
        if str(getattr(array, "dtype", "")).endswith("bfloat16"):
            dtype = _BFLOAT16
        elif dtype.kind == "V":
            dtype = np.dtype(about.get("descr", dtype))
        address, read_only = about["data"]
        return DeviceArray(address, tuple(about["shape"]), about.get("strides"), dtype, read_only)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_contiguous(self) -> bool:
        return all(
            self.shape[axis] == 1
            or stride == self.dtype.itemsize * math.prod(self.shape[axis + 1 :])
            for axis, stride in enumerate(self.strides or ())
        )

    def download(self) -> Array:
        if not self.size:
            return np.empty(self.shape, self.dtype)
        if self.strides is None:
            low, high = 0, self.size * self.dtype.itemsize
        else:
            reaches = [(n - 1) * step for n, step in zip(self.shape, self.strides, strict=True)]
            low = sum(reach for reach in reaches if reach < 0)
            high = sum(reach for reach in reaches if reach > 0) + self.dtype.itemsize
        span = np.empty(high - low, np.uint8)
        _cuda.download(span.ctypes.data, self.address + low, span.nbytes)
        return np.ndarray(self.shape, self.dtype, span.data, -low, self.strides)

    def upload(self, name: str, array: Array) -> None:
        if self.read_only or not self.is_contiguous:
            raise InvalidError(f"the kernel writes {name}, so it must be contiguous and writable")
        _cuda.upload(self.address, array.ctypes.data, array.nbytes)


def is_array(value: object) -> bool:
    protocols = ("__array__", "__array_interface__", "__cuda_array_interface__", "__dlpack__")
    value = _detached(value)
    return not isinstance(value, np.generic) and any(hasattr(value, name) for name in protocols)


def host_view(name: str, array: Any) -> Array:
    """The array's own memory if that is on the host, else a copy."""
    if on_device := DeviceArray.of(array):
        return on_device.download()
    if isinstance(array, np.ma.MaskedArray) or not is_array(array):
        raise TypeError(f"{name} must be an array with a dtype, not a {type(array).__name__}")
    array = _detached(array)
    if hasattr(array, "__array__") or hasattr(array, "__array_interface__"):
        return np.asarray(array)
    return np.from_dlpack(array)


def packed(name: str, array: object, order: Order) -> Array:
    """The elements without gaps and in the machine's byte order; copied only if need be."""
    view = host_view(name, array)
    if not view.size:
        raise InvalidError(f"{name} is empty")
    return np.asarray(view, view.dtype.newbyteorder("="), order=order)


def packed_like(name: str, values: object, like: np.dtype[Any], size: int, order: Order) -> Array:
    """Expected values as an output of that type and size would hold them."""
    array = host_view(name, values)
    if array.size != size:
        raise InvalidError(f"{name} has {array.size} elements, but the output has {size}")
    # A reference is often computed in higher precision; other conversions must lose nothing.
    rounds = like.kind in "fc" and np.can_cast(array.dtype, like, "same_kind")
    if array.dtype == like or rounds:
        return np.asarray(array, like, order=order)
    if array.dtype.kind in "biuf" and like.kind in "biu":
        with np.errstate(invalid="ignore"):
            converted = np.asarray(array, like, order=order)
        if np.array_equal(converted, array):
            return converted
    raise TypeError(f"{name} holds {array.dtype} values, which an output of {like} cannot")

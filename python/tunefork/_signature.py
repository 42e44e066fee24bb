"""Reads a kernel's parameter list, so that an argument of the wrong type is refused.

This is no C parser. It answers only for plain built-in types, and otherwise does not know.
"""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._arrays import type_name

_COMMENTS = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_QUALIFIERS = re.compile(r"\b(?:__)?(?:const|volatile|restrict|global|constant)(?:__)?\b")
_TYPES = {
    "bool": "?",
    "char": "i1",
    "unsigned char": "u1",
    "short": "i2",
    "unsigned short": "u2",
    "int": "i4",
    "unsigned": "u4",
    "unsigned int": "u4",
    "uint": "u4",
    "long": "i8",
    "long long": "i8",
    "unsigned long": "u8",
    "unsigned long long": "u8",
    "ulong": "u8",
    "size_t": "u8",
    "half": "f2",
    "__half": "f2",
    "float": "f4",
    "double": "f8",
} | {f"{sign}int{bits}_t": f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)}


@dataclass(frozen=True)
class Parameter:
    text: str
    name: str
    dtype: np.dtype[Any] | None
    is_pointer: bool
    is_const: bool

    def check(self, name: str, dtype: np.dtype[Any], is_array: bool) -> None:
        """Raises if the kernel would misread such an argument."""
        if (self.is_pointer and not is_array) or (self.dtype and is_array and not self.is_pointer):
            what = "an array" if is_array else "a scalar"
            raise TypeError(f"{name} is {what}, but the kernel takes '{self.text}'")
        if self.dtype and not self._reads(self.dtype, name, dtype):
            raise TypeError(
                f"{name} is {dtype}, but the kernel takes '{self.text}'; convert it with "
                f".astype('{self.dtype}'), or keep its bytes with .view('{self.dtype}')"
            )

    def _reads(self, wanted: np.dtype[Any], name: str, given: np.dtype[Any]) -> bool:
        if self.is_pointer and (wanted.itemsize == 1 or given.names):
            return True
        if self.is_pointer and given.kind == "c":
            return wanted.kind == "f" and 2 * wanted.itemsize == given.itemsize
        if type_name(name, given) in ("half", "bfloat16") and wanted.kind in "iu":
            return wanted.itemsize == 2
        return (given.kind in "fc", given.itemsize) == (wanted.kind == "f", wanted.itemsize)


@dataclass(frozen=True)
class Signature:
    returns: str
    parameters: tuple[Parameter, ...] | None
    """None if macros or brackets hide how many there are."""


def _read_parameter(text: str, source: str) -> Parameter | None:
    declared, *extents = text.split("[")
    words = re.findall(r"[\w:]+", _QUALIFIERS.sub(" ", declared))
    if len(words) < 2:
        return None
    depth = declared.count("*") + bool(extents)
    spelling = " ".join(words[:-1])
    is_known = spelling in _TYPES and depth <= 1 and "&" not in declared
    is_known &= not re.search(rf"#\s*define\s+{words[-2]}\b", source)
    return Parameter(
        text=" ".join(text.split()),
        name=words[-1],
        dtype=np.dtype(_TYPES[spelling]) if is_known else None,
        is_pointer=depth > 0,
        is_const=depth == 1 and bool(re.search(r"\b(__)?const(ant)?\b", declared.split("*")[0])),
    )


def read_signature(kernel: str, source: str) -> Signature | None:
    """None unless the source has exactly one definition of that name."""
    source = _COMMENTS.sub(" ", source)
    name = re.escape(kernel.split("<")[0].split("::")[-1].strip())
    found = re.findall(rf"\b(\w*)\s+{name}\s*\(([^;{{}}]*)\)\s*\{{", source)
    if len(found) != 1:
        return None
    returns, listed = found[0]
    if re.search(r"[#(<=]", listed):
        return Signature(returns, None)
    read = [_read_parameter(text, source) for text in listed.split(",")]
    parameters = tuple(parameter for parameter in read if parameter)
    return Signature(returns, parameters if len(parameters) == len(read) else None)

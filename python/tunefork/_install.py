"""Finds the library, and the CUDA compiler that it will need."""

import ctypes.util
import os
import sys
from pathlib import Path

LIBRARY = Path("lib", "libtunefork.so.0")


def home() -> Path:
    """The folder with `bin` and `lib`: the package itself or, in a checkout, the build."""
    package = Path(__file__).resolve().parent
    if (package / LIBRARY).exists():
        return package
    build = Path(os.environ.get("TUNEFORK_BUILD") or package.parent.parent / "build").resolve()
    if (build / LIBRARY).exists():
        return build
    raise ImportError(
        f"{LIBRARY} is neither in {package} nor in {build}; "
        "install Tunefork with pip, or build it and set TUNEFORK_BUILD"
    )


def nvrtc_from_pip() -> Path | None:
    """The folder of pip's newest NVRTC package, which is laid out like a toolkit."""
    for entry in sys.path:
        found = Path(entry, "nvidia").glob("*/lib/libnvrtc.so.[0-9][0-9]")
        if newest := max(found, key=lambda path: path.name, default=None):
            return newest.parent.parent.resolve()
    return None


def offer_nvrtc() -> None:
    """Points the workers at pip's NVRTC if the machine has no other."""
    if os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH"):
        return
    folder = nvrtc_from_pip()
    if folder and not Path("/usr/local/cuda").exists() and not ctypes.util.find_library("nvrtc"):
        # Not through os.environ, where other packages would take it for a whole toolkit.
        os.putenv("CUDA_HOME", folder)

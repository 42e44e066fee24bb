"""The JSON files that Kernel Tuner's interface names."""

import os
from pathlib import Path


def json_path(path: Path) -> Path:
    return path if path.suffix == ".json" else path.with_name(path.name + ".json")


def replace_file(path: Path, text: str) -> None:
    """Writes the whole file in one step, so that a failure leaves the old one."""
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        draft.write_text(text, encoding="utf-8")
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

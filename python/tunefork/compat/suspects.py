"""Tells the database of outputs that were found to disagree only after the run had ended."""

import ctypes as c
import json
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .._library import call, encode, fetch, lib
from ..results import Result, Trial

_STORE_WRITE = 1


def store_as_wrong(result: Result, kernel: str, suspects: Sequence[Trial]) -> None:
    """Look-up then passes over them, until a run with an answer finds them correct."""
    summary, device = result.summary, result.device
    if not suspects or not summary.get("db"):
        return
    # Naming the run also keeps a repeated finding from being taken for a repeated import.
    log = f"in run {summary['run']}, its output differed from that of most others"
    verdict = {
        "invalidity": "correctness",
        "objectives": ["time" if summary["objective"] == "time_ms" else summary["objective"]],
        "measurements": [{"name": "log", "value": log}],
    }
    records = [{"configuration": trial.config} | verdict for trial in suspects]
    about = {
        "name": summary["name"],
        "kernel": kernel,
        "size": "x".join(map(str, summary["size"])),
        "device": device.name,
        "vendor": device.vendor,
        "architecture": device.architecture,
        "type": device.type,
        "maximize" if summary["maximize"] else "minimize": "true",
    }
    words = [encode(word) for key, value in about.items() if value for word in (key, value)]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "suspects.json"
        path.write_text(json.dumps({"schema_version": "1.0.0", "results": records}))
        store = fetch("store_open", summary["db"], _STORE_WRITE)
        try:
            call("import", store, path, (c.c_char_p * (len(words) + 1))(*words), None)
        finally:
            lib.tfk_store_close(store)

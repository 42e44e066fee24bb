"""Writes the results of `tune_kernel` as T4 files."""

import dataclasses
import importlib.metadata
import json
import platform
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from .compat.files import json_path, replace_file
from .compat.records import COSTS, outcome_of
from .problem import FilePath
from .tuning import devices
from .util import NpEncoder, Record

_SCHEMA_VERSION = "1.0.0"
_INVALIDITY = {"wrong": "correctness", "launch": "constraints", "crash": "runtime"}
_TIMES = {
    "compilation": "compile_time",
    "benchmark": "benchmark_time",
    "framework": "framework_time",
    "search_algorithm": "strategy_time",
    "validation": "verification_time",
}


def _t4_result(record: Record, parameters: Mapping[str, object], objective: str) -> dict[str, Any]:
    outcome = outcome_of(record)
    unmeasured = {*parameters, *COSTS, "timestamp", "times", "__error__"}
    times = {name: record.get(key, 0) for name, key in _TIMES.items()}
    return {
        **({"timestamp": record["timestamp"]} if "timestamp" in record else {}),
        "configuration": {name: record[name] for name in parameters},
        "times": times | {"runtimes": record.get("times", [])},
        "invalidity": _INVALIDITY.get(outcome, outcome),
        "correctness": int(outcome == "correct"),
        "measurements": [
            {"name": name, "value": value, "unit": "ms" if name == "time" else ""}
            for name, value in record.items()
            if name not in unmeasured and not name.startswith("tunefork_")
        ],
        "objectives": [objective],
    }


def _store(filename: FilePath, contents: dict[str, Any]) -> None:
    text = json.dumps(contents | {"schema_version": _SCHEMA_VERSION}, cls=NpEncoder, indent=1)
    replace_file(json_path(Path(filename)), text)


def store_output_file(
    output_filename: FilePath,
    results: Sequence[Record],
    tune_params: Mapping[str, object],
    objective: str = "time",
) -> None:
    """Writes T4 results."""
    rows = [_t4_result(record, tune_params, objective) for record in results]
    _store(output_filename, {"results": rows, "metadata": {"timeunit": "milliseconds"}})


def store_metadata_file(metadata_filename: FilePath) -> None:
    """Writes T4 metadata: the system, its devices and the installed packages."""
    found = [dataclasses.asdict(device) for device in devices()]
    packages = {f"{item.name}=={item.version}" for item in importlib.metadata.distributions()}
    metadata = {
        "operating_system": platform.system(),
        "hardware": {"hardware_description": found},
        "environment": {"device_query": {"tunefork": found}, "requirements": sorted(packages)},
    }
    _store(metadata_filename, {"metadata": metadata})

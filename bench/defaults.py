"""Leaves out each recording in turn, and scores the defaults made from its kernel's others.

The score is the share of the left-out device's best speed; a configuration that fails there has 0.
"""

import argparse
import csv
import gzip
import json
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any

AMD_DEVICES = {"MI50", "MI250X", "W6600"}
SHORTLIST = 8


def device_of(recording: Path) -> str:
    return recording.name.split(".")[0]


def vendor_of(recording: Path) -> str:
    return "AMD" if device_of(recording) in AMD_DEVICES else "NVIDIA"


def best_share(recording: Path, configs: list[dict[str, Any]]) -> float:
    with gzip.open(recording, "rt") as file:
        rows = [row for row in csv.DictReader(file) if row["status"] == "correct"]
    best = min(float(row["time_ms"]) for row in rows)
    chosen = [
        best / float(row["time_ms"])
        for row in rows
        for config in configs
        if all(row[name] == str(value) for name, value in config.items())
    ]
    return max(chosen, default=0)


def score(tunefork: Path, left_out: Path, db: Path) -> dict[str, float]:
    def run(*words: object) -> dict[str, Any]:
        command = [str(word) for word in (tunefork, *words, "--db", db, "--json")]
        return dict(json.loads(subprocess.run(command, check=True, capture_output=True).stdout))

    for other in sorted(left_out.parent.glob("*.csv.gz")):
        if other != left_out:
            device = ["--device", device_of(other), "--vendor", vendor_of(other), "--type", "GPU"]
            run("import", other, "--name", "k", *device, "--architecture", device_of(other))
    scores = {}
    for grouping, vendor in (("all devices", "none"), ("by vendor", vendor_of(left_out))):
        (clblast,) = run("defaults", "--vendor", vendor, "--rule", "clblast")["defaults"]
        (robust,) = run("defaults", "--vendor", vendor, "--shortlist", SHORTLIST)["defaults"]
        shortlist = [entry["config"] for entry in robust["shortlist"]]
        scores[f"clblast, {grouping}"] = best_share(left_out, [clblast["config"]])
        scores[f"robust, {grouping}"] = best_share(left_out, [robust["config"]])
        scores[f"shortlist of {SHORTLIST}, {grouping}"] = best_share(left_out, shortlist)
    return scores


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("spaces", type=Path, help="a folder of <kernel>/<device>.csv.gz")
    parser.add_argument("--tunefork", type=Path, default=Path("build/bin/tunefork"))
    arguments = parser.parse_args()
    results = []
    for recording in sorted(arguments.spaces.glob("*/*.csv.gz")):
        with tempfile.TemporaryDirectory() as folder:
            results.append(score(arguments.tunefork, recording, Path(folder) / "results.db"))
    if not results:
        parser.error(f"{arguments.spaces} has no recordings")
    print(f"Mean of {len(results)} recordings")
    for label in sorted(results[0]):
        print(f"{label:30} {statistics.mean(result[label] for result in results):.4f}")


if __name__ == "__main__":
    main()

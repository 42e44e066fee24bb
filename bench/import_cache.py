"""Times the import of a large Kernel Tuner cache, and reports its peak memory."""

import argparse
import json
import os
import random
import subprocess
import tempfile
import time
from pathlib import Path

VALUES = {"block_size_x": 64, "block_size_y": 32, "tile_x": 16, "tile_y": 16} | {
    f"switch_{i}": 2 for i in range(6)
}


def write_cache(path: Path, megabytes: int, samples: int) -> None:
    """Writes records like those of a real run, and leaves the file open as Kernel Tuner does."""
    rng = random.Random(1)
    header = {
        "device_name": "NVIDIA A100-PCIE-40GB",
        "kernel_name": "convolution",
        "problem_size": [4096, 4096],
        "tune_params_keys": list(VALUES),
        "tune_params": {name: list(range(count)) for name, count in VALUES.items()},
        "objective": "time",
    }
    pool = [repr(rng.uniform(1, 9)) for _ in range(50_000)]
    with path.open("w") as file:
        size = file.write(json.dumps(header)[:-1] + ', "cache": {')
        position = 0
        while size < megabytes * 1e6:
            rest, config = position, {}
            for name, count in reversed(VALUES.items()):
                rest, config[name] = divmod(rest, count)
            start = rng.randrange(len(pool) - samples)
            members = {
                "time": rng.uniform(1, 9),
                "compile_time": rng.uniform(500, 900),
                "verification_time": 0,
                "benchmark_time": rng.uniform(50, 150),
                "GFLOP/s": rng.uniform(500, 3000),
                "strategy_time": 0,
                "framework_time": rng.uniform(1, 3),
                "timestamp": "2023-12-22 09:54:05.502007+00:00",
            }
            key = ",".join(str(config[name]) for name in VALUES)
            times = ", ".join(pool[start : start + samples])
            size += file.write(f'\n"{key}": {json.dumps(config | members)[:-1]}, ')
            size += file.write(f'"times": [{times}]}},')
            position += 1
        # Or writing it out would compete with the import.
        file.flush()
        os.fsync(file.fileno())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tunefork", type=Path, default=Path("build/bin/tunefork"))
    parser.add_argument("--megabytes", type=int, default=500)
    parser.add_argument("--samples", type=int, default=32, help="timings in each record")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        cache = Path(folder) / "cache.json"
        write_cache(cache, arguments.megabytes, arguments.samples)
        words = [arguments.tunefork, "import", cache, "--json", "--db", Path(folder) / "results.db"]
        started = time.monotonic()
        with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
            assert process.stdout
            records = json.load(process.stdout)["files"][0]["records"]
            usage = os.wait4(process.pid, 0)[2]
        wall_s, cpu_s = time.monotonic() - started, usage.ru_utime + usage.ru_stime
    print(
        f"{records} records: {records / wall_s:.0f} a second ({wall_s:.1f} s wall, "
        f"{cpu_s:.1f} s CPU), peak {usage.ru_maxrss / 1024:.0f} MiB"
    )


if __name__ == "__main__":
    main()

"""Tunes 100,000 configurations in one run, and shows for each tenth the time per trial, and the
open descriptors and memory of the command and its workers."""

import argparse
import contextlib
import os
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from scalar_problem import FLAGS, environment, processes, write_problem


@dataclass
class Usage:
    cpu_s: float = 0
    descriptors: int = 0
    resident_mib: float = 0


def usage_of(pids: list[int]) -> Usage:
    total = Usage()
    for pid in pids:
        with contextlib.suppress(OSError):
            fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
            total.descriptors += len(os.listdir(f"/proc/{pid}/fd"))
            total.cpu_s += sum(map(int, fields[11:15])) / os.sysconf("SC_CLK_TCK")
            total.resident_mib += int(fields[21]) * os.sysconf("SC_PAGE_SIZE") / 2**20
    return total


def watch(process: "subprocess.Popen[str]", folder: Path, trials: int) -> None:
    print("trials  wall µs/trial  CPU µs/trial  descriptors  command MiB  workers MiB")
    count, part = 0, trials // 10
    last_moment, last_cpu_s = time.monotonic(), 0.0
    for line in process.stderr or []:
        count += "] trial " in line
        # Short of the end of each tenth, so that the last look still finds the workers.
        if "] trial " not in line or count % part != part * 9 // 10:
            continue
        own = usage_of([process.pid])
        workers = usage_of([pid for pid in processes(folder) if pid != process.pid])
        moment, cpu_s, span = time.monotonic(), own.cpu_s + workers.cpu_s, min(part, count)
        print(
            f"{count:6}  {(moment - last_moment) / span * 1e6:13.0f}  "
            f"{(cpu_s - last_cpu_s) / span * 1e6:12.0f}  "
            f"{own.descriptors + workers.descriptors:11}  "
            f"{own.resident_mib:11.1f}  {workers.resident_mib:11.1f}",
            flush=True,
        )
        last_moment, last_cpu_s = moment, cpu_s


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tunefork", type=Path, default=Path("build/bin/tunefork"))
    parser.add_argument("--trials", type=int, default=100_000)
    parser.add_argument("flags", nargs="*", help="for tune, after --")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        problem = write_problem(folder, arguments.trials)
        words = [arguments.tunefork, "tune", problem, *FLAGS, "--verbose", *arguments.flags]
        with subprocess.Popen(
            words, env=environment(folder), stderr=subprocess.PIPE, text=True
        ) as process:
            watch(process, folder, arguments.trials)
    raise SystemExit(process.returncode)


if __name__ == "__main__":
    main()

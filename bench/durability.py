"""Kills a tuning run with SIGKILL at a random moment, again and again. Each time the database must
be intact, hold every trial reported over a second earlier, and resume to the right winner, with no
process or temporary file left over."""

import argparse
import contextlib
import json
import os
import random
import re
import signal
import sqlite3
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from scalar_problem import FLAGS, WINNER, environment, processes, write_problem

CONFIGURATIONS = 100
LATEST_KILL_S = 4
PATIENCE_S = 120
MPIRUN = ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", "2"]

Trial = tuple[int, int]


@dataclass
class Round:
    killed: bool = False
    owed: int = 0  # trials that the database had to hold
    oldest_lost_s: float = 0
    faults: list[str] = field(default_factory=list)


def candidates(victim: str, leader: int, folder: Path, tunefork: Path) -> list[int]:
    if victim == "command":
        return [leader]
    wanted = "tunefork-worker" if victim == "worker" else tunefork.name
    found = []
    for pid in processes(folder):
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/exe").readlink().name == wanted:
                found.append(pid)
    return found


def run_and_kill(
    words: list[str], folder: Path, victim: str, rng: random.Random, result: Round
) -> dict[Trial, float]:
    """Gives how long before the kill each trial was reported."""
    reported: dict[Trial, float] = {}
    lines: list[str] = []
    with subprocess.Popen(
        [*MPIRUN, *words, "--mpi"] if victim == "rank" else words,
        env=environment(folder) | {"NAP_US": "25000"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:

        def listen() -> None:
            for line in process.stderr or []:
                lines.append(line)
                if match := re.search(r"\] trial .*BUILD=(\d+),\s*STEP=(\d+)", line):
                    reported[int(match[1]), int(match[2])] = time.monotonic()

        listener = threading.Thread(target=listen)
        listener.start()
        # Open MPI 4's mpirun can hang for ever if a rank dies while they are connecting.
        while victim == "rank" and not reported and process.poll() is None:
            time.sleep(0.01)
        # Early moments are likelier, as start-up is short and has the most to go wrong.
        time.sleep(LATEST_KILL_S * rng.random() ** 1.5)
        while not result.killed and process.poll() is None:
            if pids := candidates(victim, process.pid, folder, Path(words[0])):
                with contextlib.suppress(ProcessLookupError):
                    os.kill(rng.choice(pids), signal.SIGKILL)
                    result.killed = True
            else:
                time.sleep(0.01)
        moment = time.monotonic()
        listener.join(PATIENCE_S)
        if listener.is_alive():
            result.faults.append("the run hangs")
            process.kill()
    if victim == "worker" and process.returncode != 0:
        result.faults.append(f"the run ended with its worker: {''.join(lines[-3:])}")
    return {trial: moment - when for trial, when in reported.items()}


def check_leftovers(folder: Path, result: Round) -> None:
    deadline = time.monotonic() + 20
    while (left := processes(folder)) and time.monotonic() < deadline:
        time.sleep(0.05)
    files = [*(folder / "tmp").iterdir(), *folder.rglob("*.part")]
    result.faults += [f"process {pid} is left" for pid in left]
    result.faults += [f"{file.relative_to(folder)} is left" for file in files]


def check_database(path: Path, ages: dict[Trial, float], grace_s: float, result: Round) -> None:
    stored = set()
    if path.exists():
        with contextlib.closing(sqlite3.connect(path)) as db:
            if (verdict := db.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
                result.faults.append(f"the database is damaged: {verdict}")
            if db.execute("PRAGMA table_info(trials)").fetchone():
                configs = (json.loads(text) for (text,) in db.execute("SELECT config FROM trials"))
                stored = {(config["BUILD"], config["STEP"]) for config in configs}
    result.owed = sum(age > grace_s for age in ages.values())
    result.oldest_lost_s = max([0, *(ages[trial] for trial in ages.keys() - stored)])
    if result.oldest_lost_s > grace_s:
        result.faults.append(f"a trial from {result.oldest_lost_s:.1f} s before the kill is lost")


def check_resumption(words: list[str], folder: Path, result: Round) -> None:
    done = subprocess.run(words, env=environment(folder), capture_output=True, text=True)
    if done.returncode != 0:
        result.faults.append(f"resuming failed: {done.stderr}")
        return
    summary = json.loads(done.stdout)
    if (summary["best"]["config"], summary["outcomes"]) != (WINNER, {"correct": CONFIGURATIONS}):
        result.faults.append(f"resuming gave {summary['best']['config']}, {summary['outcomes']}")


def play(tunefork: Path, grace_s: float, victim: str, seed: int) -> Round:
    result = Round()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        words = [str(tunefork), "tune", str(write_problem(folder, CONFIGURATIONS)), *FLAGS]
        ages = run_and_kill([*words, "--verbose"], folder, victim, random.Random(seed), result)
        check_leftovers(folder, result)
        check_database(folder / "results.db", ages, grace_s, result)
        check_resumption([*words, "--json", "--quiet"], folder, result)
    for fault in result.faults:
        print(f"seed {seed}, {victim}: {fault}", flush=True)
    return result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tunefork", type=Path, default=Path("build/bin/tunefork"))
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--at-once", type=int, default=3, help="rounds that run side by side")
    parser.add_argument("--grace", type=float, default=1, help="seconds of trials that may be lost")
    victims = ["command", "worker", "rank"]
    parser.add_argument("--victims", nargs="+", choices=victims, default=victims[:2])
    arguments = parser.parse_args()
    turns = [arguments.victims[i % len(arguments.victims)] for i in range(arguments.kills)]
    with ThreadPoolExecutor(arguments.at_once) as pool:
        seeds = range(arguments.seed, arguments.seed + len(turns))
        rounds = list(
            pool.map(partial(play, arguments.tunefork.resolve(), arguments.grace), turns, seeds)
        )
    kills = Counter(victim for victim, done in zip(turns, rounds, strict=True) if done.killed)
    failed = sum(bool(done.faults) for done in rounds)
    print(
        f"{kills.total()} kills {dict(kills)}, {failed} with faults; "
        f"{sum(done.owed for done in rounds)} trials had to survive; the oldest one lost was "
        f"reported {max(done.oldest_lost_s for done in rounds):.2f} s before its kill"
    )
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())

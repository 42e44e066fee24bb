"""Times writing the report of a large run, and opening it in headless Chromium."""

import argparse
import itertools
import os
import random
import resource
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path


def write_recording(path: Path, trials: int) -> None:
    rng = random.Random(1)
    configs = list(itertools.product(range(32, 1025, 32), range(1, 17), *[[1, 2, 4, 8]] * 5))
    with path.open("w") as file:
        file.write("BLOCK,TILE,A,B,C,D,E,time_ms,status,elapsed_s,log,compile_ms,registers\n")
        for position, config in enumerate(rng.sample(configs, trials)):
            block, tile, a, b = config[:4]
            time_ms = (1 + abs(block - 256) / 200) * (tile / 6 + 6 / tile) * (a + 4 / a + b / 4)
            result = f"{time_ms * rng.lognormvariate(-2, 0.1):.5f},correct,{position / 50},"
            if block * tile > 13000:
                result = f",compile,{position / 50},error: uses {block * tile * 4} bytes"
            figures = f"{rng.uniform(90, 400):.1f},{20 + tile * 4 + a * b}"
            file.write(f"{','.join(map(str, config))},{result},{figures}\n")


def cpu_seconds(words: Sequence[str | Path]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(words, check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def load_seconds(page: Path) -> float:
    """From navigation to the end of the page's own script, by the page's clock."""
    probe = "<script>document.body.replaceChildren(`took ${performance.now()} ms`)</script>"
    probed = page.with_name("probed.html")
    probed.write_text(page.read_text().replace("</body>", probe + "</body>"))
    flags = ["--headless", "--dump-dom", f"--user-data-dir={page.parent}/profile"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", *["--no-sandbox"] * (os.geteuid() == 0)]
    dom = subprocess.run(["chromium", *flags, probed], check=True, capture_output=True, text=True)
    return float(dom.stdout.rsplit("took ", 1)[1].split()[0]) / 1000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tunefork", type=Path, default=Path("build/bin/tunefork"))
    parser.add_argument("--trials", type=int, default=100_000)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        recording, db, page = (Path(name) / file for file in ("in.csv", "in.db", "report.html"))
        write_recording(recording, arguments.trials)
        cpu_seconds([arguments.tunefork, "import", recording, "--db", db])
        writing_s = cpu_seconds([arguments.tunefork, "report", "--db", db, "--output", page])
        print(
            f"{arguments.trials} trials: {page.stat().st_size / 1e6:.1f} MB, "
            f"written in {writing_s:.1f} s of CPU, opened in {load_seconds(page):.1f} s"
        )


if __name__ == "__main__":
    main()

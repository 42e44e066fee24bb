"""Fixtures for tests that drive the built command. TUNEFORK_BUILD names the build folder."""

import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TUNEFORK_BUILD", ROOT / "build")).resolve()


class Command:
    """Runs `tunefork` with a database, cache and temporary folder of its own."""

    def __init__(self, folder):
        self.root = ROOT
        self.build = BUILD
        self.path = BUILD / "bin" / "tunefork"
        self.folder = folder
        self.db = folder / "results.db"
        self.temporary = folder / "tmp"
        self.temporary.mkdir()
        self.env = os.environ | {
            "TUNEFORK_DB": str(self.db),
            "TUNEFORK_LOCK_SCOPE": str(folder),
            "XDG_CACHE_HOME": str(folder / "cache"),
            "TMPDIR": str(self.temporary),
        }

    def prefer_libraries(self, folder):
        folders = [str(folder), self.env.get("LD_LIBRARY_PATH")]
        self.env["LD_LIBRARY_PATH"] = ":".join(filter(None, folders))

    def start(self, *arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        words = [self.path, *map(str, arguments)]
        return subprocess.Popen(words, env=self.env, cwd=self.folder, **(pipes | options))

    def __call__(self, *arguments, status=0):
        with self.start(*arguments) as process:
            try:
                out, errors = process.communicate(timeout=300)
            finally:
                process.kill()
        assert "Sanitizer" not in errors and "runtime error:" not in errors, errors
        assert process.returncode == status, errors
        return subprocess.CompletedProcess(arguments, status, out, errors)

    def json(self, *arguments, status=0):
        return json.loads(self(*arguments, "--json", status=status).stdout)


@pytest.fixture
def tunefork(tmp_path):
    return Command(tmp_path)


def pytest_configure():
    """A shell's background job starts with Ctrl-C ignored, and tests that press it would hang."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_itemcollected(item):
    """So that `-k opencl` finds every test that needs it."""
    item.extra_keyword_matches |= {"opencl"} & set(getattr(item, "fixturenames", ()))


def missing(what):
    """Skips the test, or fails it in CI, where everything but a GPU must be present."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{what} is missing")


@pytest.fixture(scope="session")
def shared():
    data = ROOT.parent / "shared" / "data"
    if not data.is_dir():
        missing("../shared")
    return data


@pytest.fixture(scope="session")
def devices(tmp_path_factory):
    return Command(tmp_path_factory.mktemp("devices")).json("devices")["devices"]


@pytest.fixture(scope="session")
def opencl(devices):
    if not any(device["backend"] == "opencl" for device in devices):
        missing("an OpenCL device (PoCL)")


@pytest.fixture(scope="session")
def cuda(devices):
    if not any(device["backend"] == "cuda" for device in devices):
        pytest.skip("no CUDA device")


@pytest.fixture(scope="session")
def stand_in_driver(tmp_path_factory):
    """A folder with a libcuda.so.1 that needs no GPU."""
    folder, source = tmp_path_factory.mktemp("driver"), ROOT / "tests" / "stand_in_driver.cpp"
    declared = (ROOT / "src/backend/cuda/driver.h").read_text()
    wanted = [name + version for name, version in re.findall(r"F\((cu\w+), (\w*), false", declared)]
    wanted += re.findall(r"\bcu[A-Z]\w+", (ROOT / "python/tunefork/_cuda.py").read_text())
    rest = [name for name in set(wanted) if name not in source.read_text()]
    (folder / "rest.cpp").write_text("".join(f'extern "C" int {n}() {{ return 0; }}' for n in rest))
    words = ["g++", "-O1", "-shared", "-fPIC", f"-I{ROOT}/src", source, folder / "rest.cpp"]
    subprocess.run([*words, "-o", folder / "libcuda.so.1"], check=True)
    return folder

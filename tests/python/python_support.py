"""Kernels and fixtures for the tests of the Python package."""

import numpy as np
import pytest

# Reports COST as its time, so that winners do not depend on the machine. BUG=1 is wrong.
ADD = """
#ifndef COST
#define COST 1
#endif
float add(float *c, const float *a, float *b, int n) {
    for (int i = 0; i < n; i++) c[i] = a[i] + b[i];
#if BUG == 1
    c[n / 2] += 1;
#elif BUG == 2
    __builtin_trap();
#elif BUG == 3
#error refused on purpose
#elif BUG == 4
    c[n] = 0;
#endif
#if BUG
    return 0.5f * COST;
#endif
    return COST;
}
"""


def vectors(n=64):
    a, b = np.random.default_rng(1).random((2, n), np.float32)
    return np.zeros_like(a), a, b, np.int32(n)


@pytest.fixture(scope="session")
def binary_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("binaries")


@pytest.fixture(autouse=True)
def isolated(tmp_path, binary_cache, monkeypatch):
    monkeypatch.setenv("TUNEFORK_DB", str(tmp_path / "results.db"))
    monkeypatch.setenv("TUNEFORK_LOCK_SCOPE", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(binary_cache))
    monkeypatch.chdir(tmp_path)

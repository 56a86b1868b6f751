"""Oracles and data that many tests share."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist

ROOT = Path(__file__).parent.parent


def column(values, dtype=np.float64):
    return np.array(values, dtype).reshape(-1, 1)


def squared_distances(X, centers):
    X, centers = np.asarray(X, np.float64, order="C"), np.asarray(centers, np.float64)
    return np.stack([((X - center) ** 2).sum(axis=1) for center in centers], axis=1)


def groups(labels):
    """The partition, whatever its numbering."""
    labels = np.asarray(labels)
    return sorted(np.flatnonzero(labels == label).tolist() for label in np.unique(labels))


def blobs(n, d, k, seed=0, spread=1.5, dtype=np.float64):
    rng = np.random.default_rng(seed)
    truth = rng.integers(k, size=n)
    return (spread * rng.standard_normal((k, d))[truth] + rng.standard_normal((n, d))).astype(
        dtype
    ), truth


def mixed_frame(n=300, seed=0):
    rng = np.random.default_rng(seed)
    truth = rng.integers(3, size=n)

    def noisy(levels):
        return np.array(levels)[np.where(rng.random(n) < 0.8, truth, rng.integers(3, size=n))]

    return pd.DataFrame(
        {
            "city": noisy(["Oslo", "Zürich", "東京"]),
            "age": rng.normal(25 + 20 * truth, 6),
            "member": noisy([True, False, True]),
            "salary": rng.normal(30_000 + 9_000 * truth, 8_000).astype(np.int64),
            "plan": pd.Categorical(noisy([10, 20, 30])),
        }
    )


def run_python(code, cwd=None, **environment):
    """Run code in a new interpreter, and return what it printed."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)],
        env={**os.environ, **environment},
        cwd=cwd,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def separated(k, d, seed=0, gap=12):
    """Unit blobs whose centres are at least ``gap`` apart."""
    rng = np.random.default_rng(seed)
    centers = max((rng.random((k, d)) for _ in range(20)), key=lambda c: pdist(c).min(initial=1e9))
    truth = rng.integers(k, size=60 * k + 100)
    return (centers * gap / pdist(centers).min(initial=1e9))[truth] + rng.standard_normal(
        (len(truth), d)
    ), truth

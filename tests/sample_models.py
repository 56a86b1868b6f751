"""One small model of each kind, with rows to score."""

import numpy as np
import pandas as pd

from nearmean import (
    Isodata,
    KernelKMeans,
    KMeans,
    KMedians,
    KModes,
    KPrototypes,
    MiniBatchKMeans,
    rbf_kernel,
)
from support import blobs, mixed_frame


def _numbers(dtype=np.float64, gaps=False):
    X = (blobs(60, 9, 3)[0] * np.arange(1, 10) + 5).round(2).astype(dtype)
    X[:: 7 if gaps else 100, 2] = np.nan if gaps else 0
    return X


def _mixed():
    frame = mixed_frame(60).round(1)
    frame.loc[::4, "city"] = None
    frame.loc[::9, "age"] = np.nan
    return frame


def _codes(levels, d):
    return np.random.default_rng(0).integers(levels, size=(60, d))


CASES = {
    "euclidean": (lambda: KMeans(4), _numbers),
    "float32": (lambda: KMeans(4), lambda: _numbers(np.float32)),
    "scaled": (
        lambda: KMeans(4, scale="robust", missing="impute", feature_weights={"f0": 3, "f4": 0}),
        lambda: pd.DataFrame(_numbers(gaps=True)).add_prefix("f"),
    ),
    "cosine": (lambda: KMeans(4, metric="cosine", scale="standard"), _numbers),
    "directions": (lambda: KMeans(4, metric="cosine"), _numbers),
    "manhattan": (
        lambda: KMedians(4, scale="minmax", missing="impute"),
        lambda: _numbers(gaps=True),
    ),
    "integers": (
        lambda: KModes(4, feature_weights=[0.1, 0.1, 0.1, 0.3, 2]),
        lambda: _codes(4, 5) * 2**60 - 1,
    ),
    "booleans": (lambda: KModes(4), lambda: _codes(2, 40).astype(bool)),
    "reals": (lambda: KModes(4), lambda: np.array([0.5, np.nan, -2])[_codes(3, 5)]),
    "kernel": (
        lambda: KernelKMeans(4, scale="standard", missing="impute"),
        lambda: _numbers(gaps=True),
    ),
    "landmarks": (lambda: KernelKMeans(3, kernel="polynomial", n_landmarks=20), _numbers),
    "precomputed": (
        lambda: KernelKMeans(3, kernel="precomputed"),
        lambda: rbf_kernel(_numbers()[:20], gamma=0.002).round(4),
    ),
    "stream": (lambda: MiniBatchKMeans(4), _numbers),
    "isodata": (lambda: Isodata(max_spread=8), _numbers),
    "mixed": (lambda: KPrototypes(5, missing="impute", feature_weights={"city": 2}), _mixed),
}


def fitted(name):
    make, rows = CASES[name]
    return make().set_params(random_state=0).fit(rows()), rows()

"""The data that the benchmarks run on."""

import gzip
import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

if TYPE_CHECKING:
    import pandas as pd
    from scipy import sparse

FASHION = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))


def mixture(n: int, d: int, clusters: int, dtype: type = np.float32, seed: int = 0) -> np.ndarray:
    """Overlapping Gaussian clusters of uneven size, with a falling spectrum, randomly rotated."""
    rng = np.random.default_rng(seed)
    scales = 1 / np.sqrt(np.arange(1, d + 1))
    centers = rng.standard_normal((clusters, d))
    members = rng.choice(clusters, n, p=rng.dirichlet(np.full(clusters, 2.0)))
    rows = centers.astype(dtype)[members] + 0.7 * rng.standard_normal((n, d), dtype=dtype)
    rotation = np.linalg.qr(rng.standard_normal((d, d)))[0]
    return rows @ (scales[:, None] * rotation).astype(dtype)


def photograph() -> np.ndarray:
    from sklearn.datasets import load_sample_image

    return load_sample_image("china.jpg").reshape(-1, 3).astype(np.float32) / 255


@cache
def fashion_mnist() -> np.ndarray:
    """The training images, from Debian's dataset-fashion-mnist or the folder in $FASHION_MNIST."""
    pixels = gzip.decompress((FASHION / "train-images-idx3-ubyte.gz").read_bytes())
    return np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 784).astype(np.float32) / 255


def noise() -> np.ndarray:
    return np.random.default_rng(0).random((200_000, 32), np.float32)


class Workload(NamedTuple):
    name: str
    make: Callable[[], np.ndarray]
    k: int


WORKLOADS = [
    Workload("photo 273,280 x 3, k=64", photograph, 64),
    Workload(
        "mixture 1,000,000 x 16 (float64), k=10", lambda: mixture(10**6, 16, 30, np.float64), 10
    ),
    Workload("mixture 200,000 x 64, k=256", lambda: mixture(200_000, 64, 300), 256),
    Workload("noise 200,000 x 32, k=64", noise, 64),
    Workload("Fashion-MNIST 60,000 x 784, k=10", fashion_mnist, 10),
    Workload("Fashion-MNIST 60,000 x 784, k=256", fashion_mnist, 256),
    Workload("mixture 100,000 x 384, k=1024", lambda: mixture(100_000, 384, 2000), 1024),
]


def categories(n: int, d: int, clusters: int, seed: int = 0) -> np.ndarray:
    """Columns of 2 to 12 levels. Half of the cells are their cluster's mode, and the rest noise."""
    rng = np.random.default_rng(seed)
    levels = rng.integers(2, 13, d)
    modes = rng.integers(levels, size=(clusters, d))[rng.integers(clusters, size=n)]
    return np.where(rng.random((n, d)) < 0.5, modes, rng.integers(levels, size=(n, d)))


def customers(n: int, seed: int = 0) -> pd.DataFrame:
    """Four numeric columns, four of text and two of booleans."""
    import pandas as pd

    frame = pd.DataFrame(mixture(n, 4, 12, np.float64, seed)).add_prefix("amount")
    words = pd.array([f"level {i}" for i in range(12)], "str")
    for j, codes in enumerate(categories(n, 6, 12, seed).T):
        frame[f"kind{j}"] = words.take(codes) if j < 4 else codes % 2 == 0
    return frame


def documents(
    n: int, d: int = 30_000, topics: int = 80, seed: int = 0, length: int = 120
) -> sparse.csr_matrix:
    """TF-IDF of texts of one length. Half of the words follow Zipf's law, and half a topic's own."""
    from scipy import sparse
    from sklearn.feature_extraction.text import TfidfTransformer

    rng = np.random.default_rng(seed)
    words = (d ** rng.random((n, length), np.float32)).astype(np.int32) - 1
    topical = words[:, length // 2 :]
    topical[:] = (topical + rng.integers(d, size=topics)[rng.integers(topics, size=(n, 1))]) % d
    starts = np.arange(n + 1) * length
    counts = sparse.csr_matrix((np.ones(words.size), words.ravel(), starts), (n, d))
    counts.sum_duplicates()
    return TfidfTransformer().fit_transform(counts)

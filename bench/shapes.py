"""Inputs of random shape, type and layout, for the sweep."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from embeddings import embeddings
from workloads import categories, documents, mixture

KINDS = {"clusters": 0.35, "noise": 0.22, "duplicates": 0.18, "embeddings": 0.15, "far groups": 0.1}
FORMS = {
    "C order": np.ascontiguousarray,
    "F order": np.asfortranarray,
    "pandas": pd.DataFrame,
    "pandas by columns": lambda rows: pd.concat(
        [pd.Series(each.copy()) for each in rows.T], axis=1
    ),
    "polars": lambda rows: pl.DataFrame(rows, orient="row"),
    "Arrow": lambda rows: pl.DataFrame(rows, orient="row").to_arrow(),
}


class Case:
    """n, d and k are uniform in their logarithms, within a cap on the work that they make."""

    def __init__(self, rng: np.random.Generator, most_work: float, most_rows: float) -> None:
        self.rng = rng
        self.kind = rng.choice(list(KINDS), p=list(KINDS.values()))
        real = self.kind == "embeddings"
        spans = np.log([
            (100, min(most_rows, len(embeddings())) if real else most_rows),
            (384, 384) if real else (1, 1536),
            (2, 4096),
        ])  # fmt: skip
        while True:
            self.n, self.d, self.k = (round(np.exp(rng.uniform(*span))) for span in spans)
            if 8 * self.k <= self.n and self.n * (self.d + 8) * (self.k + 30) <= most_work:
                break
        self.dtype = rng.choice([np.float32, np.float64])
        self.form = rng.choice(list(FORMS), p=[0.55, 0.15, 0.1, 0.08, 0.06, 0.06])
        self.weighted, self.scaled = rng.random(2) < 0.3
        self.seed = rng.integers(2**31)
        self.notes: list[str] = []

    def __str__(self) -> str:
        return ", ".join([f"{self.n:,} x {self.d}", f"k={self.k}", *self.notes])

    def choose(self, *options: str) -> str:
        self.notes.append(str(self.rng.choice(options)))
        return self.notes[-1]

    @cached_property
    def rows(self) -> np.ndarray:
        """C-ordered. The first k are distinct."""
        n, d, k, rng = self.n, self.d, self.k, self.rng
        self.notes.append(f"{np.dtype(self.dtype)} {self.kind}")
        if self.kind == "embeddings":
            return rng.permutation(embeddings())[:n].astype(self.dtype)
        if self.kind == "noise":
            return rng.random((n, d), self.dtype)
        rows = mixture(n, d, 2 * k, self.dtype, self.seed)
        if self.kind == "far groups":
            places = 10 ** rng.uniform(1, 3.5) * rng.standard_normal((5, d))
            rows += places.astype(self.dtype)[rng.integers(5, size=n)]
        if self.kind == "duplicates":
            rows[k:] = rows[rng.integers(max(4 * k, n // 50), size=n - k)]
        return rows

    @cached_property
    def X(self) -> Any:
        rows = self.rows
        self.notes.append(self.form)
        return FORMS[self.form](rows)

    @cached_property
    def start(self) -> np.ndarray:
        return self.rows[: self.k].copy()

    @cached_property
    def labels(self) -> np.ndarray:
        return self.rng.permutation(self.n) % self.k

    @cached_property
    def weights(self) -> np.ndarray | None:
        self.notes += ["weights"] if self.weighted else []
        return self.rng.random(self.n, self.dtype) + 0.5 if self.weighted else None

    @cached_property
    def scale(self) -> str | None:
        self.notes += ["scaled"] if self.scaled else []
        return "standard" if self.scaled else None

    @cached_property
    def codes(self) -> np.ndarray:
        """At least six columns, so that there are k distinct rows."""
        self.d = max(self.d, 6)
        return categories(self.n, self.d, 2 * self.k, self.seed).astype(np.uint8)

    @cached_property
    def sparse(self) -> Any:
        self.d = 500 + 20 * self.d
        length = round(np.exp(self.rng.uniform(np.log(6), np.log(240))))
        self.notes.append(f"{np.dtype(self.dtype)} TF-IDF of {length} words")
        return documents(self.n, self.d, 2 * self.k, self.seed, length).astype(self.dtype)

    @cached_property
    def vectorised(self) -> Any:
        """Its columns are unsorted, as a vectoriser's ``fit_transform`` leaves them."""
        X = self.sparse.copy()
        X.indices = self.rng.permutation(self.d).astype(np.int32)[X.indices]
        X.has_sorted_indices = False
        self.notes.append("unsorted")
        return X

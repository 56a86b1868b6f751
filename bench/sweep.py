"""Times public calls on freshly drawn shapes, each beside its fastest peer, and lists the worst."""

import argparse
import warnings
from collections.abc import Callable
from statistics import geometric_mean
from typing import Any

import faiss
import numpy as np
import pandas as pd
import sklearn.cluster
import sklearn.metrics
import sklearnex.cluster
from scipy.spatial.distance import cdist
from sklearn.preprocessing import StandardScaler

import nearmean
from harness import Report, duration, race, speed_up, times
from workloads import mixture

Rivals = dict[str, Callable[[int], object]]
SCIKITS = {"scikit-learn": sklearn.cluster.KMeans, "intelex": sklearnex.cluster.KMeans}


class Case:
    def __init__(self, rng: np.random.Generator, most_work: float) -> None:
        while True:
            n, d, k = (
                round(np.exp(rng.uniform(*np.log(span))))
                for span in ((100, 1e7), (1, 1536), (2, 4096))
            )
            if 8 * k <= n and n * (d + 8) * (k + 30) <= most_work:
                break
        kind, dtype = (
            rng.choice(["clusters", "noise", "duplicates"]),
            rng.choice([np.float32, np.float64]),
        )
        X = (
            rng.random((n, d), dtype)
            if kind == "noise"
            else mixture(n, d, 2 * k, dtype, rng.integers(2**31))
        )
        self.start = X[:k].copy()
        if kind == "duplicates":
            X = X[rng.integers(max(4 * k, n // 50), size=n)]
        form = rng.choice(["C", "F", "frame"], p=[0.6, 0.2, 0.2])
        self.X = pd.DataFrame(X) if form == "frame" else np.asarray(X, order=form)
        self.weights = rng.random(n).astype(dtype) + 0.5 if rng.random() < 0.3 else None
        self.scaled = rng.random() < 0.25
        self.n, self.d, self.k = n, d, k
        self.title = f"{n:,} x {d} {np.dtype(dtype)} {kind}, {form}, k={k}"

    def fits(self, given: bool) -> Rivals:
        options: dict[str, Any] = {"n_init": 1, "max_iter": 25, "tol": 0} if given else {}

        def theirs(make: Any, seed: int) -> object:
            scaler = StandardScaler().fit(self.X) if self.scaled else None
            X, start = (
                (scaler.transform(self.X), scaler.transform(self.start))
                if scaler
                else (self.X, self.start)
            )
            return make(
                self.k, init=start if given else "k-means++", random_state=seed, **options
            ).fit(X, sample_weight=self.weights)

        def ours(seed: int) -> object:
            own = {
                "scale": "standard" if self.scaled else None,
                "init": self.start if given else "k-means++",
            }
            return nearmean.KMeans(self.k, random_state=seed, **own, **options).fit(
                self.X, sample_weight=self.weights
            )

        return {"nearmean": ours} | {
            name: lambda seed, make=make: theirs(make, seed) for name, make in SCIKITS.items()
        }

    def scoring(self, method: str) -> Rivals:
        makers = {"nearmean": nearmean.KMeans, **SCIKITS}
        fitted = {
            name: make(self.k, init=self.start, n_init=1, max_iter=1).fit(self.X[: 8 * self.k])
            for name, make in makers.items()
        }
        rivals: Rivals = {
            name: lambda _, each=each: np.shape(getattr(each, method)(self.X))
            for name, each in fitted.items()
        }
        if method == "predict":
            index = faiss.IndexFlatL2(self.d)
            index.add(self.start.astype(np.float32))
            rivals["faiss"] = lambda _: index.search(np.ascontiguousarray(self.X, np.float32), 1)
        return rivals

    def same_name(self, module: Any, name: str, *arguments: Any) -> Rivals:
        return {
            each.__name__: lambda _, each=each: type(getattr(each, name)(*arguments))
            for each in (nearmean, module)
        }

    def calls(self) -> dict[str, Callable[[], Rivals]]:
        some, labels = self.X[:4000], np.arange(self.n) % self.k
        extras = ", weights" * (self.weights is not None) + ", scaled" * self.scaled
        return {
            f"25 iterations{extras}": lambda: self.fits(True),
            f"default fit{extras}": lambda: self.fits(False),
            "predict": lambda: self.scoring("predict"),
            "transform": lambda: self.scoring("transform"),
            "score": lambda: self.scoring("score"),
            "kmeans_plusplus": lambda: self.same_name(
                sklearn.cluster, "kmeans_plusplus", np.asarray(self.X), self.k
            ),
            "mini-batch fit": lambda: {
                each.__name__: lambda seed, each=each: each.MiniBatchKMeans(
                    self.k, random_state=seed
                ).fit(self.X)
                for each in (nearmean, sklearn.cluster)
            },
            "pairwise_distances": lambda: (
                self.same_name(sklearn.metrics, "pairwise_distances", self.X, self.start)
                | {"SciPy": lambda _: cdist(self.X, self.start).shape}
            ),
            "rbf_kernel": lambda: self.same_name(
                sklearn.metrics.pairwise, "rbf_kernel", self.X, self.start
            ),
            "silhouette, up to 4,000 rows": lambda: self.same_name(
                sklearn.metrics, "silhouette_score", some, labels[:4000] % 2000
            ),
            "Davies-Bouldin": lambda: self.same_name(
                sklearn.metrics, "davies_bouldin_score", self.X, labels
            ),
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seed", type=int, default=int(np.random.default_rng().integers(10**6)))
    parser.add_argument("--cases", type=int, default=110)
    parser.add_argument(
        "--most-work", type=float, default=2e9, help="limits rows x features x clusters"
    )
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = []
    for number in range(arguments.cases):
        case = Case(np.random.default_rng([arguments.seed, number]), arguments.most_work)
        calls = list(case.calls().items())
        call, make = calls[number % len(calls)]
        timed = race(make(), rounds=2, budget=0.3, pause=0.12)
        peer = min(
            (name for name in timed if name != "nearmean"), key=lambda name: timed[name].seconds
        )
        rows.append((speed_up(timed), call, case.title, duration(timed["nearmean"].seconds), peer))
        print(number, *rows[-1][1:], times(rows[-1][0]), sep=" | ", flush=True)
    report = Report(
        "sweep",
        ["call", "shape", "nearmean", "fastest peer", "speed-up"],
        ["scikit-learn", "scikit-learn-intelex", "faiss-cpu", "scipy"],
    )
    for ratio, *cells in sorted(rows)[:10]:
        report.add(*cells, times(ratio))
    report.add(
        f"geometric mean of all {len(rows)}",
        f"seed {arguments.seed}",
        "",
        "",
        times(geometric_mean(row[0] for row in rows)),
    )
    report.publish()


if __name__ == "__main__":
    main()

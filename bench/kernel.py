"""KernelKMeans beside tslearn and scikit-learn's spectral clustering."""

import warnings
from statistics import mean

import numpy as np
import tslearn.clustering
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import nearmean
from harness import Report, data_folder, duration, race, speed_up, times
from nearmean import reference
from peers import spectral

SHAPES = [
    "jain", "atom", "lsun", "ring", "aggregation", "spiral", "flame", "pathbased", "compound", "ring_noisy",
    "parabolic", "wingnut", "twodiamonds", "hepta",
]  # fmt: skip


def speed() -> None:
    peers = {
        "plain Python": lambda X, seed: (
            reference.kernel_kmeans(X.tolist(), 2, gamma=20, seed=seed).labels
        ),
        "tslearn": lambda X, seed: tslearn.clustering.KernelKMeans(
            2, kernel="rbf", kernel_params={"gamma": 20}, random_state=seed
        ).fit_predict(X),
        "spectral": lambda X, seed: spectral(X, 2, seed),
    }
    report = Report(
        "kernel",
        ["two rings", "library", "time", "nearmean's speed-up", "adjusted Rand index"],
        ["tslearn", "scikit-learn"],
    )
    for n, names in {
        1000: ["plain Python"],
        8000: ["tslearn", "spectral"],
        100_000: ["spectral"],
        1_000_000: [],
    }.items():
        X, y = make_circles(n, noise=0.05, factor=0.5, random_state=0)
        rivals = {
            "nearmean": lambda seed, X=X: nearmean.KernelKMeans(2, random_state=seed).fit_predict(X)
        }
        timed = race(rivals | {name: lambda seed, f=peers[name], X=X: f(X, seed) for name in names})
        for name, each in timed.items():
            ours, index = (
                name == "nearmean",
                min(adjusted_rand_score(y, labels) for labels in each.results),
            )
            title = f"{n:,} rows, {'exact' if n <= 10_000 else 'landmarks'}" if ours else ""
            report.add(
                title,
                name,
                duration(each.seconds),
                "" if ours else times(speed_up(timed, peers=[name])),
                f"{index:.3f}",
            )
    report.publish()


def shapes() -> None:
    sets = {
        name: tuple(map(np.load(data_folder() / f"numeric/{name}.npz").get, "Xy"))
        for name in SHAPES
    }
    sets |= {
        "moons": make_moons(500, noise=0.08, random_state=7),
        "circles": make_circles(500, noise=0.05, factor=0.5, random_state=7),
    }
    report, scores = (
        Report("shapes", ["set", "KernelKMeans", "spectral", "KMeans"], ["scikit-learn"]),
        {},
    )
    for name, (X, y) in sets.items():
        k = int(y.max()) + 1
        found = (
            nearmean.KernelKMeans(k, random_state=0).fit_predict(X),
            spectral(X, k, 0),
            nearmean.KMeans(k, random_state=0).fit_predict(X),
        )
        scores[name] = [adjusted_rand_score(y[y >= 0], labels[y >= 0]) for labels in found]
        report.add(name, *(f"{score:.2f}" for score in scores[name]))
    report.add(
        "mean of the first 14",
        *(f"{mean(scores[name][i] for name in SHAPES):.2f}" for i in range(3)),
    )
    report.publish()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    speed()
    shapes()

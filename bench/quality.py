"""Cost against time beside scikit-learn and bkmeans, and the best known costs."""

import json
from statistics import mean

import numpy as np
import sklearn.cluster
import sklearnex.cluster
from bkmeans import BKMeans

import nearmean
from harness import Report, cost_of, data_folder, duration, excess, race, speed_up, times

SETS = [
    ("numeric/s1", 15), ("numeric/s3", 15), ("numeric/unbalance", 8), ("numeric/a3", 50), ("numeric/birch1", 100),
    ("numeric/optdigits", 10), ("objective/bkm_gmd5x5", 50), ("objective/bkm_noise", 100),
    ("objective/bkm_vardensity", 100), ("objective/bkm_norm25_new", 25), ("objective/bkm_norm25_new", 100),
    ("numeric/a1", 20), ("numeric/d31", 31), ("numeric/statlog", 7), ("numeric/wine", 3),
]  # fmt: skip


def finds_every_cluster(centers: np.ndarray, X: np.ndarray, y: np.ndarray) -> bool:
    """Whether centres and true means pair off: a centroid index of 0 (Fränti et al. 2014)."""
    distances = nearmean.pairwise_distances(
        centers, [X[y == label].mean(axis=0) for label in np.unique(y)]
    )
    return all(len(set(distances.argmin(axis=axis))) == len(centers) for axis in (0, 1))


def cost_against_time() -> None:
    header = [
        "set",
        "k",
        "auto",
        "over the fastest default",
        "cost, against the best of ten",
        "thorough",
        "over bkmeans",
        "cost, against bkmeans",
    ]
    report = Report("refinement", header, ["scikit-learn", "scikit-learn-intelex", "bkmeans"])
    for name, k in SETS:
        X = np.load(data_folder() / f"{name}.npz")["X"]
        makers = {
            "auto": lambda seed, k=k: nearmean.KMeans(k, random_state=seed),
            "thorough": lambda seed, k=k: nearmean.KMeans(k, refine="thorough", random_state=seed),
            "scikit-learn": lambda seed, k=k: sklearn.cluster.KMeans(k, random_state=seed),
            "intelex": lambda seed, k=k: sklearnex.cluster.KMeans(k, random_state=seed),
            "bkmeans": lambda seed, k=k: BKMeans(n_clusters=k, random_state=seed),
        }
        timed = race(
            {
                each: lambda seed, make=make, X=X: make(seed).fit(X).cluster_centers_
                for each, make in makers.items()
            },
            rounds=3,
            budget=1,
        )
        cost = {
            each: mean(cost_of(X, centers) for centers in timed[each].results)
            for each in ("thorough", "bkmeans")
        }
        auto = mean(makers["auto"](seed).fit(X).inertia_ for seed in range(20))
        best_of_ten = cost_of(
            X, sklearn.cluster.KMeans(k, n_init=10, random_state=0).fit(X).cluster_centers_
        )
        report.add(
            f"{name.split('/')[1]}, {len(X):,} x {X.shape[1]}",
            k,
            duration(timed["auto"].seconds),
            times(speed_up(timed, "auto", ["scikit-learn", "intelex"])),
            excess(auto, best_of_ten),
            duration(timed["thorough"].seconds),
            times(speed_up(timed, "thorough", ["bkmeans"])),
            excess(cost["thorough"], cost["bkmeans"]),
        )
    report.publish()


def known_answers() -> None:
    report = Report("known-answers", ["check", "result"])
    found = []
    for name in ("s1", "s3", "a1", "a3", "unbalance", "d31", "birch1"):
        X, y = map(np.load(data_folder() / f"numeric/{name}.npz").get, "Xy")
        fits = (nearmean.KMeans(y.max() + 1, random_state=seed).fit(X) for seed in range(20))
        found += [finds_every_cluster(fit.cluster_centers_, X, y) for fit in fits]
    report.add(
        "auto finds every cluster of s1, s3, a1, a3, unbalance, d31 and birch1, on 20 seeds",
        f"{sum(found)} of {len(found)}",
    )
    proved, others = [], []
    for entry in json.loads((data_folder() / "best_known.json").read_text()):
        cost = (
            nearmean.KMeans(entry["k"], refine="thorough", random_state=0)
            .fit(np.load(data_folder() / entry["file"])["X"])
            .inertia_
        )
        (proved if entry["kind"] == "optimal" else others).append(cost / entry["sse"])
    report.add(
        "thorough reaches the proved optima of iris and ruspini",
        f"{sum(abs(ratio - 1) < 1e-9 for ratio in proved)} of {len(proved)}",
    )
    report.add(
        f"thorough against {len(others)} other best known or published costs",
        f"{excess(min(others), 1)} to {excess(max(others), 1)}",
    )
    report.publish()


if __name__ == "__main__":
    cost_against_time()
    known_answers()

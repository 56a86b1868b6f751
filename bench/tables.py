"""KModes, KPrototypes, KMedians and pairwise_distances beside their peers."""

import json
from statistics import mean
from typing import Any

import kluster_fudge
import kmodes.kmodes
import kmodes.kprototypes
import numpy as np
import pandas as pd
import sklearn.metrics
from FasterKModes import FasterKModes, FasterKPrototypes
from scipy.spatial.distance import cdist

import nearmean
from harness import Report, Timed, data_folder, duration, race, speed_up, times
from nearmean import reference
from peers import faster_fit, medians_fit
from workloads import categories, mixture


def cost_of_labels(labels: Any, numbers: np.ndarray, codes: np.ndarray, gamma: float = 1) -> float:
    """With each cluster's own means and modes, so that every library is costed alike."""
    total = 0.0
    for label in np.unique(labels):
        rows = np.asarray(labels) == label
        total += np.square(numbers[rows] - numbers[rows].mean(axis=0)).sum()
        total += gamma * sum(rows.sum() - np.bincount(column).max() for column in codes[rows].T)
    return total


def add_rows(report: Report, work: str, timed: dict[str, Timed], cost: Any) -> None:
    for name, each in timed.items():
        ratio = "" if name.startswith("nearmean") else times(speed_up(timed, peers=[name]))
        report.add(
            work, name, duration(each.seconds), ratio, f"{mean(map(cost, each.results)):,.0f}"
        )
        work = ""


def modes(report: Report) -> None:
    codes = categories(100_000, 32, 24)
    frame, narrow = pd.DataFrame(codes), codes.astype(np.uint8)
    rivals = {
        "nearmean": lambda seed: nearmean.KModes(16, random_state=seed).fit_predict(frame),
        'nearmean, `init="cao"`': lambda seed: nearmean.KModes(
            16, init="cao", random_state=seed
        ).fit_predict(frame),
        "kluster-fudge": lambda seed: kluster_fudge.KModes(
            16, n_init=1, random_state=seed
        ).fit_predict(frame),
        "fasterkmodes": lambda seed: faster_fit(
            FasterKModes, narrow, n_clusters=16, random_state=seed
        ),
        "kmodes": lambda seed: kmodes.kmodes.KModes(16, n_init=1, random_state=seed).fit_predict(
            frame
        ),
    }
    for name in ("kluster-fudge", "fasterkmodes"):  # they compile on first use
        rivals[name](0)
    add_rows(
        report,
        "k-modes, 100,000 x 32, k=16",
        race(rivals),
        lambda labels: cost_of_labels(labels, codes[:, :0], codes),
    )


def prototypes(report: Report) -> None:
    frame = pd.read_csv(data_folder() / "tables/adult.csv.gz").drop(columns="income")
    numeric = frame.select_dtypes("number")
    numbers = ((numeric - numeric.mean()) / numeric.std(ddof=0)).to_numpy()
    codes = np.column_stack(
        [pd.factorize(frame[name])[0] for name in frame.columns.difference(numeric.columns)]
    )
    encoded, listed = np.hstack([numbers, codes]), list(range(6, 14))
    gamma = nearmean.KPrototypes(1).fit(frame).gamma_
    rivals = {
        "nearmean": lambda seed: nearmean.KPrototypes(8, random_state=seed).fit_predict(frame),
        'nearmean, `refine="none"`': lambda seed: nearmean.KPrototypes(
            8, refine="none", random_state=seed
        ).fit_predict(frame),
        "fasterkmodes, already encoded": lambda seed: faster_fit(
            FasterKPrototypes,
            encoded.astype(np.float32, order="C"),
            listed,
            n_clusters=8,
            gamma=gamma,
            random_state=seed,
        ),
        "kmodes, already encoded": lambda seed: kmodes.kprototypes.KPrototypes(
            8, n_init=1, gamma=gamma, random_state=seed
        ).fit_predict(encoded, categorical=listed),
    }
    rivals["fasterkmodes, already encoded"](0)
    add_rows(
        report,
        "k-prototypes, adult, k=8",
        race(rivals),
        lambda labels: cost_of_labels(labels, numbers, codes, gamma),
    )


def medians(report: Report) -> None:
    X = mixture(100_000, 16, 30, np.float64)
    rivals = {
        "nearmean": lambda _: (
            nearmean.KMedians(16, init=X[:16], max_iter=10, tol=0).fit(X).cluster_centers_
        ),
        "pyclustering": lambda _: medians_fit(X, X[:16], 10),
    }
    add_rows(
        report,
        "k-medians, 100,000 x 16, k=16, 10 iterations",
        race(rivals),
        lambda centers: cdist(X, centers, "cityblock").min(axis=1).sum(),
    )


def plain_python(report: Report) -> None:
    numbers, codes = mixture(2000, 8, 12, np.float64), categories(2000, 8, 12)
    cases = {
        "k-medians": (numbers, nearmean.KMedians, reference.kmedians, {}, {}),
        "k-modes": (codes, nearmean.KModes, reference.kmodes, {}, {}),
        "k-prototypes": (
            np.hstack([numbers[:, :4], codes[:, :4]]),
            nearmean.KPrototypes,
            reference.kprototypes,
            {"categorical": range(4, 8), "gamma": 1},
            {"scale": None},
        ),
    }
    for work, (X, make, function, shared, own) in cases.items():
        rivals = {
            "nearmean": lambda _, X=X, make=make, options=shared | own: (
                make(8, init=X[:8], tol=0, **options).fit(X).inertia_
            ),
            "plain Python": lambda _, X=X, f=function, options=shared: (
                f(X.tolist(), 8, init=X[:8].tolist(), **options).inertia
            ),
        }
        add_rows(report, f"{work}, 2,000 x 8, k=8", race(rivals, budget=0.5), float)


def distances() -> None:
    report = Report(
        "distances",
        [
            "metric",
            "3,000 x 3,000 rows of",
            "nearmean",
            "SciPy",
            "scikit-learn",
            "speed-up",
            "filling the output alone",
        ],
        ["scipy", "scikit-learn"],
    )
    for metric in ("euclidean", "sqeuclidean", "cosine", "manhattan", "hamming"):
        for d, dtype in ((16, np.float64), (256, np.float64), (256, np.float32)):
            if metric == "hamming":
                dtype = bool if dtype is np.float32 else np.int64
            X, Y = np.split(
                (
                    categories(6000, d, 9) % (2 if dtype is bool else 9)
                    if metric == "hamming"
                    else mixture(6000, d, 9)
                ).astype(dtype),
                2,
            )
            timed = race(
                {
                    "nearmean": lambda _, X=X, Y=Y, m=metric: (
                        nearmean.pairwise_distances(X, Y, m).shape
                    ),
                    "SciPy": lambda _, X=X, Y=Y, m=metric: (
                        cdist(X, Y, m.replace("manhattan", "cityblock")).shape
                    ),
                    "scikit-learn": lambda _, X=X, Y=Y, m=metric: (
                        (
                            sklearn.metrics.euclidean_distances(X, Y, squared=True)
                            if m == "sqeuclidean"
                            else sklearn.metrics.pairwise_distances(X, Y, m)
                        ).shape
                    ),
                    "fill": lambda _, dtype=dtype: (
                        np.ones((3000, 3000), np.float32 if dtype is np.float32 else float).shape
                    ),
                },
                rounds=3,
                budget=0.3,
            )
            ours, scipy, scikit, fill = (duration(each.seconds) for each in timed.values())
            report.add(
                metric,
                f"{d} {np.dtype(dtype)}",
                ours,
                scipy,
                scikit,
                times(speed_up(timed, peers=["SciPy", "scikit-learn"])),
                fill,
            )
    report.publish()


def published_costs() -> None:
    header = [
        "table",
        "k",
        "published: Cao",
        "published: Huang, mean",
        '`init="cao"`',
        "k-means++, mean",
        "default, `n_init=5`, worst",
        '`"thorough"`',
    ]
    report = Report("published-kmodes", header)
    for entry in json.loads((data_folder() / "kmodes_published.json").read_text()):
        if "cost_cao" not in entry:
            continue
        frame = (
            pd.read_csv(
                data_folder() / f"tables/{entry['data']}.csv.gz",
                na_values="?",
                keep_default_na=False,
            )
            .dropna()
            .drop(columns="class")
        )

        def costs(
            seeds: int, frame: pd.DataFrame = frame, k: int = entry["k"], **options: Any
        ) -> list[float]:
            return [
                nearmean.KModes(k, random_state=seed, **options).fit(frame).inertia_
                for seed in range(seeds)
            ]

        found = [
            *costs(1, init="cao", refine="none"),
            mean(costs(20, refine="none")),
            max(costs(10, n_init=5)),
            max(costs(2, refine="thorough")),
        ]
        report.add(
            entry["data"],
            entry["k"],
            *(f"{cost:,.0f}" for cost in (entry["cost_cao"], entry["cost_huang_mean"], *found)),
        )
    report.publish()


if __name__ == "__main__":
    table = Report(
        "tables",
        ["work", "library", "time", "nearmean's speed-up", "mean cost"],
        ["kmodes", "kluster-fudge", "fasterkmodes", "pyclustering"],
    )
    for part in (modes, prototypes, medians, plain_python):
        part(table)
    table.publish()
    distances()
    published_costs()

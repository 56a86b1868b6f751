"""The indices and choose_k beside scikit-learn, and how often each method finds the true k."""

import warnings

import numpy as np
import sklearn.metrics
from kneed import KneeLocator

import nearmean
from harness import Report, data_folder, duration, race, speed_up, times
from peers import best_silhouette
from workloads import categories, mixture

METHODS = ["auto", "elbow", "gap", "silhouette", "ratio", "calinski_harabasz", "davies_bouldin"]


def speed() -> None:
    report = Report("indices", ["work", "nearmean", "scikit-learn", "speed-up"], ["scikit-learn"])
    X, codes = mixture(30_000, 16, 30, np.float64), categories(30_000, 16, 10)
    labels = nearmean.KMeans(10, random_state=0).fit_predict(X)
    cases = [
        (f"silhouette, {m}", "silhouette_score", codes if m == "hamming" else X, {"metric": m})
        for m in ("euclidean", "cosine", "manhattan", "hamming")
    ]
    cases += [
        ("Calinski-Harabasz", "calinski_harabasz_score", X, {}),
        ("Davies-Bouldin", "davies_bouldin_score", X, {}),
    ]
    for work, function, rows, options in cases:
        libraries = {
            "nearmean": getattr(nearmean, function),
            "scikit-learn": getattr(sklearn.metrics, function),
        }
        timed = race(
            {
                name: lambda _, f=f, rows=rows, options=options: f(rows, labels, **options)
                for name, f in libraries.items()
            }
        )
        np.testing.assert_allclose(
            *(each.results[0] for each in timed.values()), rtol=1e-6, atol=1e-6
        )
        report.add(
            f"{work}, 30,000 x 16, k=10",
            *(duration(each.seconds) for each in timed.values()),
            times(speed_up(timed)),
        )
    timed = race(
        {
            "nearmean": lambda _: nearmean.choose_k(
                X[:20_000], range(2, 31), "silhouette", random_state=0, verbose=0
            ),
            "scikit-learn": lambda _: best_silhouette(X[:20_000], range(2, 31)),
        }
    )
    report.add(
        "k from 2 to 30 by silhouette, 20,000 x 16",
        *(duration(each.seconds) for each in timed.values()),
        times(speed_up(timed)),
    )
    for n in (100_000, 1_000_000):
        rows = mixture(n, 16, 12)
        timed = race(
            {
                "nearmean": lambda seed, rows=rows: nearmean.choose_k(
                    rows, random_state=seed, verbose=0
                )
            },
            rounds=3,
        )
        report.add(
            f"`choose_k` with defaults, {n:,} x 16", duration(timed["nearmean"].seconds), "", ""
        )
    report.publish()


def separated_mixture(seed: int) -> tuple[np.ndarray, int]:
    """2 to 15 uneven unit blobs in 2 to 50 dimensions, the nearest two 5 to 12 apart."""
    rng = np.random.default_rng([1, seed])
    d, k = (2, 3, 5, 10, 20, 50)[seed % 6], int(rng.integers(2, 16))
    centers = rng.standard_normal((k, d))
    centers *= rng.uniform(5, 12) / np.sort(nearmean.pairwise_distances(centers))[:, 1].min()
    return centers[rng.choice(k, 1500, p=rng.dirichlet(np.full(k, 8)))] + rng.standard_normal(
        (1500, d)
    ), k


def hit_rates() -> None:
    named = ["s1", "s3", "a1", "a3", "unbalance", "d31", "hepta", "twodiamonds", "wingnut"]
    loaded = (np.load(data_folder() / f"numeric/{name}.npz") for name in named)
    rng = np.random.default_rng(1)
    groups = {
        ", ".join(named): [(each["X"], int(each["y"].max()) + 1) for each in loaded],
        "mixtures in 2 to 50 dimensions": [separated_mixture(seed) for seed in range(24)],
        "one blob, or uniform noise": [
            (draw((500, d)), 1)
            for d in (1, 2, 3, 5, 10, 50)
            for draw in (rng.random, rng.standard_normal)
        ],
    }
    report = Report("hit-rates", ["data", "sets", *METHODS, "kneed"], ["kneed"])
    for title, sets in groups.items():
        hits = dict.fromkeys([*METHODS, "kneed"], 0)
        for X, k in sets:
            for method in ("gap", "auto"):
                result = nearmean.choose_k(
                    X, range(1, max(20, k + 10) + 1), method, random_state=0, verbose=0
                )
                hits[method] += result.best_k == k
            for method in hits.keys() - {"gap", "auto", "kneed"}:  # these take a curve's best point
                best = np.nanargmin if method in ("ratio", "davies_bouldin") else np.nanargmax
                hits[method] += result.ks[best(result.scores[method])] == k
            hits["kneed"] += (
                KneeLocator(
                    result.ks, result.scores["cost"], curve="convex", direction="decreasing"
                ).knee
                == k
            )
        report.add(title, len(sets), *hits.values())
    report.publish()


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "the best k")
    speed()
    hit_rates()

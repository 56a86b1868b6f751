"""KMeans beside scikit-learn, scikit-learn-intelex, faiss, superkmeans and the references."""

import argparse
from collections.abc import Callable
from statistics import geometric_mean, mean
from typing import Any

import faiss
import numpy as np
import sklearn.cluster
import sklearn.datasets

import nearmean
from best_of_ten import scikit_learn_costs
from chart import draw_headline
from harness import Report, Timed, cost_of, duration, excess, race, speed_up, times
from nearmean import reference
from peers import SCIKITS, faiss_fit, flat_index
from workloads import WORKLOADS, Workload, mixture

ITERATIONS = 25
EXACT = [*SCIKITS, "faiss"]
VERSIONS = ["scikit-learn", "scikit-learn-intelex", "faiss-cpu", "superkmeans"]


def starting_centers(X: np.ndarray, k: int) -> np.ndarray:
    """Distinct rows, since libraries refill an empty cluster each in their own way."""
    drawn = X[np.random.default_rng(1).choice(len(X), 2 * k, replace=False)]
    return drawn[np.sort(np.unique(drawn, axis=0, return_index=True)[1])[:k]]


def superkmeans_fit(X: np.ndarray, k: int, mode: str) -> np.ndarray:
    import superkmeans  # it must be built from source, so the other parts do without it

    options = {
        "sampling_fraction": 1.0,
        "max_points_per_cluster": len(X),
        "early_termination": False,
    }
    return superkmeans.SuperKMeans(k, X.shape[1], False, mode, ITERATIONS, **options).train(X)


def iterators(X: np.ndarray, start: np.ndarray) -> dict[str, Callable[[int], np.ndarray]]:
    def fit(make: Any, **options: Any) -> Callable[[int], np.ndarray]:
        return lambda _: (
            make(len(start), init=start, n_init=1, max_iter=ITERATIONS, tol=0, **options)
            .fit(X)
            .cluster_centers_
        )

    return {
        "nearmean": fit(nearmean.KMeans),
        "nearmean, 1 thread": fit(nearmean.KMeans, n_threads=1),
        **{name: fit(make) for name, make in SCIKITS.items()},
        "faiss": lambda _: faiss_fit(X, start, ITERATIONS),
    }


def cells(timed: dict[str, Timed], names: list[str]) -> list[str]:
    return [duration(timed[name].seconds) for name in names]


def finish(report: Report, *columns: list[float], before: int, after: int = 0) -> None:
    report.add(
        "geometric mean",
        *[""] * before,
        *(times(geometric_mean(c)) for c in columns),
        *[""] * after,
    )
    report.publish()


def iterations(workloads: list[Workload]) -> None:
    header = [
        "workload",
        "nearmean",
        *EXACT,
        "over the fastest",
        "cost, against scikit-learn",
        "2 threads over 1",
    ]
    report, ratios = Report("iterations", header, VERSIONS[:3]), []
    for name, make, k in workloads:
        X = make()
        timed = race(iterators(X, starting_centers(X, k)), budget=2.5)
        ours, theirs = (cost_of(X, timed[each].results[0]) for each in ("nearmean", "scikit-learn"))
        ratios.append(speed_up(timed, peers=EXACT))
        scaling = speed_up(timed, peers=["nearmean, 1 thread"])
        report.add(
            name,
            *cells(timed, ["nearmean", *EXACT]),
            times(ratios[-1]),
            excess(ours, theirs),
            f"{scaling:.2f}x",
        )
    finish(report, ratios, before=4, after=2)


def approximate(workloads: list[Workload]) -> None:
    header = [
        "workload",
        "nearmean",
        "mode",
        "superkmeans",
        "speed-up",
        "its cost, against nearmean",
    ]
    report = Report("superkmeans", header, VERSIONS[3:])
    for name, make, k in workloads:
        X = make()
        if X.shape[1] < 128:
            continue
        modes = {
            mode: lambda _, X=X, k=k, m=mode: superkmeans_fit(X, k, m) for mode in ("f32", "rabitq")
        }
        timed = race(
            {"nearmean": iterators(X, starting_centers(X, k))["nearmean"]} | modes, budget=3
        )
        costs = {rival: cost_of(X, each.results[0]) for rival, each in timed.items()}
        for mode in modes:
            ours, theirs = cells(timed, ["nearmean", mode])
            ratio = times(speed_up(timed, peers=[mode]))
            report.add(name, ours, mode, theirs, ratio, excess(costs[mode], costs["nearmean"]))
    report.publish()


def default_fits(workloads: list[Workload]) -> None:
    header = [
        "workload",
        '`refine="none"`',
        '`"auto"`',
        *SCIKITS,
        "none, over the fastest",
        "auto, over the fastest",
    ]
    report = Report(
        "default-fits",
        [*header, "none's cost, against one start", "auto's cost, against the best of ten"],
        VERSIONS[:2],
    )
    ratios: dict[str, dict[str, float]] = {"none": {}, "auto": {}}
    for name, make, k in workloads:
        X = make()
        rivals = {
            refine: lambda seed, r=refine, X=X, k=k: (
                nearmean.KMeans(k, refine=r, random_state=seed).fit(X).inertia_
            )
            for refine in ratios
        }
        rivals |= {
            peer: lambda seed, f=fit, X=X, k=k: f(k, random_state=seed).fit(X).inertia_
            for peer, fit in SCIKITS.items()
        }
        timed, theirs = race(rivals, rounds=10, budget=5), scikit_learn_costs(name, X, k)
        for refine, found in ratios.items():
            found[name] = speed_up(timed, refine, SCIKITS)
        report.add(
            name,
            *cells(timed, [*ratios, *SCIKITS]),
            *(times(found[name]) for found in ratios.values()),
            excess(mean(timed["none"].results), mean(theirs)),
            excess(mean(timed["auto"].results), min(theirs)),
        )
    finish(report, *(list(found.values()) for found in ratios.values()), before=4, after=2)


def predictions(workloads: list[Workload]) -> None:
    header = [
        "workload",
        "nearmean",
        *EXACT,
        "over the fastest",
        "GFLOP/s, against NumPy's matmul",
        "GB/s, against NumPy's read",
    ]
    report, ratios = Report("predict", header, VERSIONS[:3]), {}
    square, tall = np.ones((2048, 2048), np.float32), np.ones((2**16, 1024), np.float32)
    limits = race({"flops": lambda _: square @ square, "bytes": lambda _: tall @ square[0, :1024]})
    peak_flops, peak_bytes = (
        2 * 2048**3 / limits["flops"].seconds,
        tall.nbytes / limits["bytes"].seconds,
    )
    for name, make, k in workloads:
        X = make()
        start = starting_centers(X, k)
        fitted = {
            peer: fit(k, init=start, n_init=1, max_iter=1).fit(X)
            for peer, fit in {"nearmean": nearmean.KMeans, **SCIKITS}.items()
        }
        index = flat_index(fitted["nearmean"].cluster_centers_)
        rivals = {peer: lambda _, each=each, X=X: each.predict(X) for peer, each in fitted.items()}
        timed = race(rivals | {"faiss": lambda _, index=index, X=X: index.search(X, 1)}, budget=1)
        ratios[name] = speed_up(timed)
        flops, read = (amount / timed["nearmean"].seconds for amount in (2 * X.size * k, X.nbytes))
        report.add(
            name,
            *cells(timed, ["nearmean", *EXACT]),
            times(ratios[name]),
            f"{flops / 1e9:.0f} ({flops / peak_flops:.0%})",
            f"{read / 1e9:.1f} ({read / peak_bytes:.0%})",
        )
    finish(report, list(ratios.values()), before=4, after=2)


def pure_python() -> None:
    X = mixture(5000, 16, 30, np.float64)
    start = starting_centers(X, 16)
    rivals = iterators(X, start)
    del rivals["nearmean, 1 thread"]
    rivals["NumPy"] = lambda _: (
        reference.kmeans_numpy(X, 16, init=start, max_iter=ITERATIONS).centers
    )
    rivals["plain Python"] = lambda _: (
        reference.kmeans(X.tolist(), 16, init=start.tolist(), max_iter=ITERATIONS).centers
    )
    timed = race(rivals, budget=1)
    report = Report(
        "references",
        ["5,000 x 16, k=16, 25 iterations", "time", "nearmean's speed-up", "cost"],
        VERSIONS[:3],
    )
    for name, each in timed.items():
        report.add(
            name,
            duration(each.seconds),
            times(speed_up(timed, peers=[name])),
            f"{cost_of(X, each.results[0]):.2f}",
        )
    report.publish()


def iris() -> None:
    X = sklearn.datasets.load_iris().data
    timed = race(
        {
            'nearmean, `refine="none"`': lambda seed: nearmean.KMeans(
                3, refine="none", random_state=seed
            ).fit(X),
            "nearmean": lambda seed: nearmean.KMeans(3, random_state=seed).fit(X),
            "faiss": lambda seed: faiss.Kmeans(4, 3, seed=seed).train(X),
            "scikit-learn": lambda seed: sklearn.cluster.KMeans(3, random_state=seed).fit(X),
        }
    )
    report = Report("iris", ["iris, k=3", *timed], VERSIONS[::2])
    report.add("the whole call", *cells(timed, list(timed)))
    report.publish()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts",
        nargs="*",
        help="any of iterations, fits, predict, superkmeans and small; by default all",
    )
    parts = parser.parse_args().parts or ["iterations", "fits", "predict", "superkmeans", "small"]
    for part, run in {
        "iterations": iterations,
        "fits": default_fits,
        "predict": predictions,
        "superkmeans": approximate,
    }.items():
        if part in parts:
            run(WORKLOADS)
    if "small" in parts:
        pure_python()
        iris()
    draw_headline()

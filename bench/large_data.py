"""Sparse, mini-batch and Dask fits beside their peers."""

from functools import partial
from statistics import mean

import dask.array as da
import dask_ml.cluster
import numpy as np
import sklearn.cluster
from distributed import Client, LocalCluster, wait

import nearmean
import nearmean.dask
from harness import THREADS, Report, Timed, cost_of, duration, excess, race, speed_up, times
from workloads import WORKLOADS, documents, mixture


def add(report: Report, work: str, timed: dict[str, Timed]) -> None:
    ours, theirs = timed.values()
    report.add(
        work,
        duration(ours.seconds),
        duration(theirs.seconds),
        times(speed_up(timed)),
        excess(mean(ours.results), mean(theirs.results)),
    )


def sparse(report: Report) -> None:
    X = documents(100_000)
    start = X[:50].toarray()
    libraries = {"nearmean": nearmean, "peer": sklearn.cluster}
    add(
        report,
        "sparse 100,000 x 30,000, k=50, 10 iterations",
        race(
            {
                name: lambda _, each=each: (
                    each.KMeans(50, init=start, n_init=1, max_iter=10, tol=0).fit(X).inertia_
                )
                for name, each in libraries.items()
            }
        ),
    )
    for estimator in ("KMeans", "MiniBatchKMeans"):
        makers = {name: getattr(each, estimator) for name, each in libraries.items()}
        rivals = {
            name: lambda seed, make=make: make(50, random_state=seed).fit(X).inertia_
            for name, make in makers.items()
        }
        add(report, f"the same, default `{estimator}`", race(rivals))


def minibatch(report: Report) -> None:
    makers = {"nearmean": nearmean.MiniBatchKMeans, "peer": sklearn.cluster.MiniBatchKMeans}
    for title, make_data, k in WORKLOADS:
        X = make_data()
        timed = race(
            {
                name: lambda seed, make=make, X=X, k=k: (
                    make(k, random_state=seed).fit(X).cluster_centers_
                )
                for name, make in makers.items()
            },
            budget=2,
        )
        add(
            report,
            f"mini-batch: {title}",
            {
                name: Timed(each.seconds, [cost_of(X, c) for c in each.results])
                for name, each in timed.items()
            },
        )


def streams(report: Report) -> None:
    makers = {"nearmean": nearmean.MiniBatchKMeans, "peer": sklearn.cluster.MiniBatchKMeans}
    for title, X, k in [
        ("200 batches of 1,000 x 32", mixture(200_000, 32, 100), 64),
        ("30 sparse batches of 1,000 x 262,144", documents(30_000, 2**18), 20),
    ]:
        batches = [X[first : first + 1000] for first in range(0, X.shape[0], 1000)]

        def stream(make: type, seed: int, k: int = k, batches: list = batches) -> tuple:
            estimator = make(k, random_state=seed)
            for batch in batches:
                estimator.partial_fit(batch)
            return estimator, estimator.cluster_centers_  # nearmean makes them only when asked

        timed = race({name: partial(stream, make) for name, make in makers.items()})
        costs = {
            name: Timed(each.seconds, [-estimator.score(X) for estimator, _ in each.results])
            for name, each in timed.items()
        }
        add(report, f"`partial_fit`: {title}, k={k}", costs)


def distributed(report: Report) -> None:
    X = mixture(2_000_000, 32, 100)
    with (
        LocalCluster(
            n_workers=THREADS, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
        ) as cluster,
        Client(cluster) as client,
    ):
        blocks = [
            da.from_delayed(future, (250_000, 32), X.dtype)
            for future in client.scatter(np.split(X, 8))
        ]
        lazy = da.concatenate(blocks).persist()
        wait(lazy)
        makers = {"nearmean": nearmean.dask.KMeans, "peer": dask_ml.cluster.KMeans}
        for make in makers.values():  # workers import and compile on first use
            make(2, init=X[:2], max_iter=1).fit(lazy)
        timed = race(
            {
                name: lambda _, make=make: (
                    make(64, init=X[:64], max_iter=10, tol=0).fit(lazy).cluster_centers_
                )
                for name, make in makers.items()
            }
        )
    add(
        report,
        "Dask: 2,000,000 x 32, k=64, 10 iterations",
        {name: Timed(each.seconds, [cost_of(X, each.results[0])]) for name, each in timed.items()},
    )


if __name__ == "__main__":
    table = Report(
        "large-data",
        ["work", "nearmean", "scikit-learn, or dask-ml", "speed-up", "cost, against the peer"],
        ["scikit-learn", "dask-ml"],
    )
    for part in (sparse, minibatch, streams, distributed):
        part(table)
    table.publish()

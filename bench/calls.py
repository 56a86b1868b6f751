"""Every public call, with the peers that do the same work, for the sweep."""

import contextlib
import io
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import dask.array as da
import dask_ml.cluster
import faiss
import kluster_fudge
import numpy as np
import pandas as pd
import sklearn.cluster
import sklearn.metrics
from FasterKModes import FasterKModes, FasterKPrototypes
from scipy.spatial.distance import cdist
from sklearn.preprocessing import StandardScaler, normalize

import c_library
import nearmean
import nearmean.dask
import peers
from harness import THREADS
from peers import SCIKITS
from shapes import Case

Rivals = dict[str, Callable[[int], object]]
ITERATIONS = {"n_init": 1, "max_iter": 25, "tol": 0}


def each(makers: dict[str, Any], run: Callable[[Any, int], object]) -> Rivals:
    return {name: partial(run, make) for name, make in makers.items()}


def namesakes(name: str, module: Any) -> dict[str, Any]:
    return {"nearmean": getattr(nearmean, name), "scikit-learn": getattr(module, name)}


def iterations(case: Case) -> Rivals:
    X, weights, scale = case.X, case.weights, case.scale

    def scaled() -> tuple[Any, np.ndarray]:
        if scale is None:
            return X, case.start
        scaler = StandardScaler()
        return scaler.fit_transform(X), scaler.transform(case.start)

    def theirs(make: Any, _: int) -> object:
        rows, start = scaled()
        return make(case.k, init=start, **ITERATIONS).fit(rows, sample_weight=weights)

    ours = partial(nearmean.KMeans, case.k, init=case.start, scale=scale, **ITERATIONS)
    return each(SCIKITS, theirs) | {
        "nearmean": lambda _: ours().fit(X, sample_weight=weights),
        "faiss": lambda _: peers.faiss_fit(*scaled(), 25, weights),
    }


def default_fit(case: Case, **options: Any) -> Rivals:
    X, weights, scale = case.X, case.weights, case.scale

    def theirs(make: Any, seed: int) -> object:
        rows = StandardScaler().fit_transform(X) if scale else X
        return make(case.k, random_state=seed).fit(rows, sample_weight=weights)

    ours = partial(nearmean.KMeans, case.k, scale=scale, **options)
    return each(SCIKITS, theirs) | {
        "nearmean": lambda seed: ours(random_state=seed).fit(X, sample_weight=weights)
    }


def cosine_iterations(case: Case) -> Rivals:
    case.d = max(case.d, 2)  # one feature has only two directions
    X, start = case.X, normalize(case.start)
    return each(
        SCIKITS, lambda make, _: make(case.k, init=start, **ITERATIONS).fit(normalize(X))
    ) | {
        "nearmean": lambda _: nearmean.KMeans(
            case.k, metric="cosine", init=start, **ITERATIONS
        ).fit(X),
        "faiss": lambda _: peers.faiss_fit(normalize(X), start, 25, spherical=True),
    }


def fitted(X: Any, start: np.ndarray) -> dict[str, Any]:
    return {
        name: make(len(start), init=start, n_init=1, max_iter=1).fit(X[: 8 * len(start)])
        for name, make in {"nearmean": nearmean.KMeans, **SCIKITS}.items()
    }


def method_of(estimators: dict[str, Any], method: str, X: Any) -> Rivals:
    return each(estimators, lambda estimator, _: np.shape(getattr(estimator, method)(X)))


def scoring(case: Case, method: str, by_model: bool = False) -> Rivals:
    estimators = fitted(case.X, case.start)
    index = peers.flat_index(estimators["nearmean"].cluster_centers_)
    if by_model:
        estimators["nearmean"] = estimators["nearmean"].model_
    rivals = method_of(estimators, method, case.X)
    return rivals | ({"faiss": lambda _: index.search(case.X, 1)} if method == "predict" else {})


def cosine_scoring(case: Case) -> Rivals:
    case.d = max(case.d, 2)
    X, centers = case.X, normalize(case.start)
    model, index = nearmean.Model.from_centers(centers, "cosine"), faiss.IndexFlatIP(case.d)
    index.add(centers)
    return {
        "nearmean": lambda _: model.predict(X),
        "faiss": lambda _: index.search(X, 1),
        "NumPy": lambda _: (np.asarray(X) @ centers.T).argmax(axis=1),
    }


def one_row(case: Case) -> Rivals:
    model, index = nearmean.Model.from_centers(case.start), peers.flat_index(case.start)
    rows, centers = list(case.rows[-32:]), case.start
    norms = np.square(centers).sum(axis=1) / 2
    case.n = len(rows)
    return {
        "nearmean": lambda _: [model.predict_one(row) for row in rows],
        "faiss": lambda _: [index.search(row[None], 1) for row in rows],
        "NumPy": lambda _: [(norms - centers @ row).argmin() for row in rows],
    }


def from_c(case: Case) -> Rivals:
    X, estimators = case.rows, fitted(case.rows, case.start)
    model = estimators["nearmean"].model_
    estimators["intelex"].n_jobs = 1
    index = peers.flat_index(model.centers)
    return method_of(estimators, "predict", X) | {
        "nearmean": c_library.predictor(model, X),
        "faiss": lambda _: index.search(X, 1),
    }


def sparse_fit(case: Case) -> Rivals:
    X = case.vectorised if case.rng.random() < 0.5 else case.sparse
    makers = {"nearmean": nearmean.KMeans, **SCIKITS}
    return each(makers, lambda make, seed: make(case.k, random_state=seed).fit(X))


def sparse_scoring(case: Case) -> Rivals:
    X = case.sparse
    return method_of(fitted(X, X[: case.k].toarray()), case.choose("predict", "transform"), X)


def on_dask(case: Case, fit: bool) -> Rivals:
    X = da.from_array(case.rows, (-(-case.n // 4), -1)).persist()
    makers = {"nearmean": nearmean.dask.KMeans, "dask-ml": dask_ml.cluster.KMeans}
    fits = each(makers, lambda make, _: make(case.k, init=case.start, max_iter=5, tol=0).fit(X))
    estimators = {name: run(0) for name, run in fits.items()}  # dask-ml compiles on first use
    return fits if fit else each(estimators, lambda estimator, _: estimator.predict(X).compute())


def mini_batch(case: Case, sparse: bool = False) -> Rivals:
    X, makers = case.sparse if sparse else case.X, namesakes("MiniBatchKMeans", sklearn.cluster)
    return each(makers, lambda make, seed: make(case.k, random_state=seed).fit(X))


def stream(case: Case, sparse: bool = False) -> Rivals:
    X, size = case.sparse if sparse else case.X, max(1000, 4 * case.k)
    batches = [X[first : first + size] for first in range(0, case.n, size)]

    def run(make: Any, seed: int) -> object:
        estimator = make(case.k, random_state=seed)
        for batch in batches:
            estimator.partial_fit(batch)
        return estimator.cluster_centers_.shape  # nearmean makes them only when asked

    return each(namesakes("MiniBatchKMeans", sklearn.cluster), run)


def medians(case: Case) -> Rivals:
    X, start = case.X, case.start
    return {
        "nearmean": lambda _: nearmean.KMedians(case.k, init=start, max_iter=10, tol=0).fit(X),
        "pyclustering": lambda _: peers.medians_fit(case.rows, start, 10),
    }


def warmed(rivals: Rivals) -> Rivals:
    """For peers that compile on first use."""
    for run in rivals.values():
        run(0)
    return rivals


def modes(case: Case) -> Rivals:
    X, k = case.codes, case.k
    return warmed({
        "nearmean": lambda seed: nearmean.KModes(k, random_state=seed).fit(X),
        "kluster-fudge": lambda seed: kluster_fudge.KModes(k, n_init=1, random_state=seed).fit(X),
        "fasterkmodes": lambda seed: peers.faster_fit(FasterKModes, X, n_clusters=k, random_state=seed),
    })  # fmt: skip


def modes_scoring(case: Case) -> Rivals:
    X, k = case.codes, case.k
    estimators = {
        "nearmean": nearmean.KModes(k, max_iter=1),
        "kluster-fudge": kluster_fudge.KModes(k, n_init=1, max_iter=1),
        "fasterkmodes": FasterKModes(k, n_init=1, max_iter=1, n_jobs=THREADS, print_log=False),
    }
    with contextlib.redirect_stdout(io.StringIO()):
        for estimator in estimators.values():
            estimator.fit(X[: 100 + 8 * k])
    return warmed(method_of(estimators, "predict", X))


def binary_scoring(case: Case) -> Rivals:
    case.d = 8 * -(-case.d // 8)
    X = case.codes % 2 == 0
    model, index = (
        nearmean.Model.from_centers(X[: case.k], "hamming"),
        faiss.IndexBinaryFlat(case.d),
    )
    index.add(np.packbits(X[: case.k], axis=1))
    return {
        "nearmean": lambda _: model.predict(X),
        "faiss": lambda _: index.search(np.packbits(X, axis=1), 1),
    }


def prototypes(case: Case) -> Rivals:
    X = np.hstack([case.codes[:, ::2], case.rows[:, 1::2]], dtype=np.float32)
    listed = list(range((case.d + 1) // 2))
    options = {"n_clusters": case.k, "gamma": 0.5}
    ours = partial(nearmean.KPrototypes, categorical=listed, scale=None, **options)
    theirs = partial(peers.faster_fit, FasterKPrototypes, X, listed, **options)
    return warmed({
        "nearmean": lambda seed: ours(random_state=seed).fit(X),
        "fasterkmodes": lambda seed: theirs(random_state=seed),
    })  # fmt: skip


def kernel_fit(case: Case) -> Rivals:
    case.k = min(case.k, 20)
    X = case.X
    return {
        "nearmean": lambda seed: nearmean.KernelKMeans(case.k, random_state=seed).fit(X),
        "spectral": lambda seed: peers.spectral(X, case.k, seed),
    }


def choosing_k(case: Case) -> Rivals:
    case.k = min(case.k + 1, 12)
    X, ks = case.X, range(2, case.k + 1)
    return {
        "nearmean": lambda seed: nearmean.choose_k(
            X, ks, "silhouette", random_state=seed, verbose=0
        ),
        "scikit-learn": lambda _: peers.best_silhouette(X, ks),
    }


def seeding(case: Case) -> Rivals:
    X, makers = np.asarray(case.X), namesakes("kmeans_plusplus", sklearn.cluster)
    return each(makers, lambda function, seed: function(X, case.k, random_state=seed))


def pairwise(case: Case) -> Rivals:
    X, Y, metric = case.X, case.start, case.choose("euclidean", "cosine", "manhattan")
    makers = namesakes("pairwise_distances", sklearn.metrics)
    return each(makers, lambda function, _: function(X, Y, metric).shape) | {
        "SciPy": lambda _: cdist(X, Y, metric.replace("manhattan", "cityblock")).shape
    }


def mismatches(case: Case) -> Rivals:
    X = case.codes
    functions = {"nearmean": nearmean.pairwise_distances, "SciPy": cdist}
    return each(functions, lambda function, _: function(X, X[: case.k], "hamming").shape)


def rbf(case: Case) -> Rivals:
    X, makers = case.X, namesakes("rbf_kernel", sklearn.metrics.pairwise)
    return each(makers, lambda function, _: function(X, case.start).shape)


def index_of(case: Case, *names: str) -> Rivals:
    X, labels, makers = case.X, case.labels, namesakes(case.choose(*names), sklearn.metrics)
    return each(makers, lambda function, _: function(X, labels))


def describing(case: Case) -> Rivals:
    X, estimator = case.X, fitted(case.X, case.start)["scikit-learn"]
    ours = fitted(X, case.start)["nearmean"]
    return {
        "nearmean": lambda _: nearmean.describe(ours, X),
        "pandas": lambda _: (
            pd.DataFrame(case.rows).groupby(estimator.predict(X)).agg(["mean", "std"])
        ),
    }


def without_peer(case: Case) -> Rivals:
    X, labels = case.X, case.labels
    model = nearmean.Model.from_centers(case.start)
    calls: Rivals = {
        "Isodata": lambda seed: nearmean.Isodata(case.k, random_state=seed).fit(X),
        "FeatureScreen": lambda _: nearmean.FeatureScreen().fit(X),
        "within_between_ratio": lambda _: nearmean.within_between_ratio(X, labels),
        "to_bytes and from_bytes": lambda _: nearmean.Model.from_bytes(model.to_bytes()),
        "to_onnx": lambda _: model.to_onnx(),
    }
    return {"nearmean": calls[case.choose(*calls)]}


class Call(NamedTuple):
    name: str
    rivals: Callable[[Case], Rivals]
    work: float = 1  # as a share of the sweep's cap: less where a peer is slow or the output large
    most_rows: float = 1e7
    threads: int | None = None


CALLS = [
    Call("25 iterations", iterations),
    Call("default fit", default_fit, 0.25),
    Call('fit, `refine="none"`', partial(default_fit, refine="none"), 0.25),
    Call("25 cosine iterations", cosine_iterations, 0.5),
    Call("`predict`", partial(scoring, method="predict"), 4),
    Call("`transform`", partial(scoring, method="transform"), 0.3),
    Call("`score`", partial(scoring, method="score"), 4),
    Call("`Model.predict`", partial(scoring, method="predict", by_model=True), 4),
    Call("`Model.transform`", partial(scoring, method="transform", by_model=True), 0.3),
    Call("`predict_one`", one_row, 20, 40_000),
    Call("C `nearmean_predict`", from_c, 2, threads=1),
    Call("sparse fit", sparse_fit, 0.03, 30_000),
    Call("sparse scoring", sparse_scoring, 0.1, 100_000),
    Call("Dask, 5 iterations", partial(on_dask, fit=True), 0.2),
    Call("Dask `predict`", partial(on_dask, fit=False), 0.2),
    Call("mini-batch fit", mini_batch, 0.25, 300_000),
    Call("`partial_fit`", stream, 0.25, 1e6),
    Call("`KMedians`, 10 iterations", medians, 0.02),
    Call("`KModes`", modes, 0.03),
    Call("`KPrototypes`", prototypes, 0.03),
    Call("`KernelKMeans`", kernel_fit, 0.02, 5000),
    Call("`choose_k`", choosing_k, 0.02, 5000),
    Call("`kmeans_plusplus`", seeding, 0.25),
    Call("`pairwise_distances`", pairwise, 0.3),
    Call("`rbf_kernel`", rbf, 0.3),
    Call(
        "silhouette", lambda case: index_of(case, "silhouette_score", "silhouette_samples"), 1, 8000
    ),
    Call("index", lambda case: index_of(case, "davies_bouldin_score", "calinski_harabasz_score")),
    Call("`describe`", describing, 0.2),
    Call("no peer", without_peer, 0.1),
    Call("cosine `predict`", cosine_scoring, 1),
    Call("`KModes.predict`", modes_scoring, 0.2),
    Call("binary `predict`", binary_scoring, 1),
    Call("Hamming distances", mismatches, 0.1),
    Call("sparse `partial_fit`", partial(stream, sparse=True), 0.03, 30_000),
    Call("sparse mini-batch fit", partial(mini_batch, sparse=True), 0.03, 30_000),
]

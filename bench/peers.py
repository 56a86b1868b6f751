"""Other libraries, set up to do the same work as nearmean."""

import contextlib
import io
from typing import Any

import faiss
import numpy as np
import sklearn.cluster
import sklearn.metrics
import sklearnex.cluster

from harness import THREADS

SCIKITS = {"scikit-learn": sklearn.cluster.KMeans, "intelex": sklearnex.cluster.KMeans}


def faiss_fit(
    X: Any, start: np.ndarray, iterations: int, weights: Any = None, **options: Any
) -> np.ndarray:
    """On all rows, without its usual sampling."""
    limits = {"min_points_per_centroid": 1, "max_points_per_centroid": len(X)}
    kmeans = faiss.Kmeans(X.shape[1], len(start), niter=iterations, **limits, **options)
    kmeans.train(X, weights, start.astype(np.float32))
    return kmeans.centroids


def flat_index(centers: np.ndarray) -> Any:
    index = faiss.IndexFlatL2(centers.shape[1])
    index.add(centers)
    return index


def faster_fit(make: Any, X: np.ndarray, *arguments: Any, **options: Any) -> np.ndarray:
    """Labels from one start of an estimator of fasterkmodes."""
    with contextlib.redirect_stdout(io.StringIO()):
        estimator = make(n_init=1, n_jobs=THREADS, print_log=False, **options)
        estimator.fit(X, *arguments)
        return estimator.predict(X)


def medians_fit(X: np.ndarray, start: np.ndarray, iterations: int) -> Any:
    from pyclustering.cluster.kmedians import kmedians
    from pyclustering.utils.metric import distance_metric, type_metric

    metric = distance_metric(type_metric.MANHATTAN)
    return kmedians(X, start, 0, itermax=iterations, metric=metric).process().get_medians()


def spectral(X: np.ndarray, k: int, seed: int) -> np.ndarray:
    estimator = sklearn.cluster.SpectralClustering(
        k, affinity="nearest_neighbors", random_state=seed
    )
    return estimator.fit_predict(X)


def best_silhouette(X: np.ndarray, ks: range) -> int:
    fits = (sklearn.cluster.KMeans(k, random_state=0).fit_predict(X) for k in ks)
    return ks[int(np.argmax([sklearn.metrics.silhouette_score(X, labels) for labels in fits]))]

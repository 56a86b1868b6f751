"""The k-means family on a C++ core.

Loading and scoring a model needs only NumPy. Everything else is imported on first use.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ._core import __version__, build_info
from ._model import Model, load

if TYPE_CHECKING:
    from . import reference
    from ._categorical import KModes, KPrototypes
    from ._choose_k import ChooseKResult, choose_k
    from ._describe import describe
    from ._distances import pairwise_distances, rbf_kernel
    from ._isodata import Isodata
    from ._kernel import KernelKMeans
    from ._minibatch import MiniBatchKMeans
    from ._numeric import KMeans, KMedians
    from ._plot import plot_clusters
    from ._plot_validity import plot_silhouette
    from ._screen import FeatureScreen
    from ._seeding import kmeans_plusplus
    from ._validity import (
        calinski_harabasz_score,
        davies_bouldin_score,
        silhouette_samples,
        silhouette_score,
        within_between_ratio,
    )

__all__ = [
    "ChooseKResult",
    "FeatureScreen",
    "Isodata",
    "KMeans",
    "KMedians",
    "KModes",
    "KPrototypes",
    "KernelKMeans",
    "MiniBatchKMeans",
    "Model",
    "__version__",
    "build_info",
    "calinski_harabasz_score",
    "choose_k",
    "davies_bouldin_score",
    "describe",
    "kmeans_plusplus",
    "load",
    "pairwise_distances",
    "plot_clusters",
    "plot_silhouette",
    "rbf_kernel",
    "reference",
    "silhouette_samples",
    "silhouette_score",
    "within_between_ratio",
]

_HOMES = {
    "ChooseKResult": "_choose_k",
    "choose_k": "_choose_k",
    "Isodata": "_isodata",
    "KernelKMeans": "_kernel",
    "MiniBatchKMeans": "_minibatch",
    "rbf_kernel": "_distances",
    "plot_silhouette": "_plot_validity",
    "silhouette_score": "_validity",
    "silhouette_samples": "_validity",
    "calinski_harabasz_score": "_validity",
    "davies_bouldin_score": "_validity",
    "within_between_ratio": "_validity",
    "FeatureScreen": "_screen",
    "KMeans": "_numeric",
    "KMedians": "_numeric",
    "KModes": "_categorical",
    "KPrototypes": "_categorical",
    "describe": "_describe",
    "kmeans_plusplus": "_seeding",
    "pairwise_distances": "_distances",
    "plot_clusters": "_plot",
}

if not TYPE_CHECKING:  # so that checkers still report a misspelt name

    def __getattr__(name: str) -> object:
        if name in ("reference", "dask"):
            return import_module(f".{name}", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
        return globals()[name]


def __dir__() -> list[str]:
    return __all__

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
    from ._describe import describe
    from ._distances import pairwise_distances
    from ._numeric import KMeans, KMedians
    from ._plot import plot_clusters
    from ._screen import FeatureScreen
    from ._seeding import kmeans_plusplus

__all__ = [
    "FeatureScreen",
    "KMeans",
    "KMedians",
    "KModes",
    "KPrototypes",
    "Model",
    "__version__",
    "build_info",
    "describe",
    "kmeans_plusplus",
    "load",
    "pairwise_distances",
    "plot_clusters",
    "reference",
]

_HOMES = {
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
        if name == "reference":
            return import_module(".reference", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
        return globals()[name]


def __dir__() -> list[str]:
    return __all__

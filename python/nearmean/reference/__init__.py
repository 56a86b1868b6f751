"""The same algorithms, written to be read. They are test oracles and benchmark baselines."""

from .kernel import kernel_kmeans
from .plain import Result, kmeans, kmeans_plusplus, kmedians, kmodes, kprototypes
from .vectorized import kmeans_numpy

__all__ = [
    "Result",
    "kernel_kmeans",
    "kmeans",
    "kmeans_numpy",
    "kmeans_plusplus",
    "kmedians",
    "kmodes",
    "kprototypes",
]

"""The same algorithms, written to be read. They are test oracles and benchmark baselines."""

from .plain import Result, kmeans, kmeans_plusplus, kmedians, kmodes, kprototypes
from .vectorized import kmeans_numpy

__all__ = ["Result", "kmeans", "kmeans_numpy", "kmeans_plusplus", "kmedians", "kmodes", "kprototypes"]

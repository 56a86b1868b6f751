"""A fitted clustering, and its file."""

import os
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from . import _core
from ._checks import check_choice, check_sample_weight, check_threads
from ._columns import read_columns, require_data
from ._encode import encode, is_single, numeric_features
from ._types import Array, Labels, TableLike, VectorLike

if TYPE_CHECKING:
    from onnx import ModelProto


class Model(_core.Model):
    """Centres, with the scaling, weights, fill values and vocabularies needed to score raw rows.

    Get one from an estimator's ``model_``, from :func:`load` or from :meth:`from_centers`. It is
    immutable, and threads may share it.
    """

    __slots__ = ()

    @classmethod
    def from_centers(
        cls,
        centers: TableLike,
        metric: Literal["euclidean", "cosine", "manhattan", "hamming"] = "euclidean",
    ) -> Model:
        """Serve centres, of shape (n_clusters, n_features), that were fitted elsewhere."""
        from ._space import plain_space

        check_choice("metric", metric, ("euclidean", "cosine", "manhattan", "hamming"))
        columns = require_data(read_columns(centers, "centers", keep_types=metric == "hamming"))
        space, (table,) = plain_space(metric, columns)
        return cls(_core.model_from_centers(space, table))

    @classmethod
    def from_bytes(cls, data: bytes) -> Model:
        """The inverse of ``to_bytes``. Raises ValueError for anything but a whole model."""
        return cls(_core.model_from_bytes(bytes(memoryview(data))))

    @property
    def n_features(self) -> int:
        return self._space.n_features

    @property
    def metric(self) -> str:
        """One of "euclidean", "cosine", "manhattan", "hamming" and "mixed", or a kernel's name."""
        if self._kernel:
            return self._kernel[0]
        space = self._space
        return "mixed" if space.metric == "euclidean" and space.categorical else space.metric

    @property
    def centers(self) -> Array:
        """A new array of shape (n_clusters, n_features), in the units and types of the data."""
        space = self._space
        numbers, codes = self._center_table()
        if space.metric == "cosine":
            factors = space.factors
            numbers = numbers / np.where(factors > 0, factors, 1) + space.offsets
        if not codes.size:
            return numbers.astype(np.float32 if space.single else np.float64)
        categories = self._center_categories()
        types = set(map(type, categories)) | ({float} if numbers.size else set())
        plain = types in ({bool}, {float}) or (types == {int} and max(categories) < 2**63)
        values: Array = np.array(categories, types.pop() if plain else object).reshape(codes.shape)
        if not numbers.size:
            return values
        centers = np.empty((self.n_clusters, space.n_features), values.dtype)
        centers[:, numeric_features(space)] = numbers
        centers[:, space.categorical] = values
        return centers

    def predict(self, X: TableLike, *, n_threads: int | None = None) -> Labels:
        """The nearest centre of each row, as an array of shape (n_samples,)."""
        threads = 0 if n_threads is None else check_threads(n_threads)
        labels = self._predict_matrix(X, threads)
        if labels is None:
            return self._predict(self._encode(X, threads), threads)
        return labels

    def transform(self, X: TableLike, *, n_threads: int | None = None) -> Array:
        """Distances to the centres, of shape (n_samples, n_clusters), after scaling and weights.

        They are the square root of the cost for Euclidean and mixed models, distances in feature
        space for kernel models, and else the cost.
        """
        threads = check_threads(n_threads)
        return self._distances(self._encode(X, threads), threads)

    def _encode(self, X: TableLike, threads: int, owner: str = "the model") -> _core.Table:
        return encode(self._space, X, owner=owner, threads=threads, sparse=self._takes_sparse)

    def _distances(self, table: _core.Table, threads: int) -> Array:
        self._require_costs()
        return self._transform(
            table, is_single(table.numbers or table.sparse[:1]) and not self._kernel, threads
        )

    def _require_costs(self) -> None:
        if self._kernel and np.isnan(self._kernel[1]):
            raise ValueError(
                "distances need each row's kernel with itself, which a precomputed kernel gives only "
                "if its diagonal is constant; predict still works"
            )

    def score(
        self, X: TableLike, *, sample_weight: VectorLike = None, n_threads: int | None = None
    ) -> float:
        """Minus the total cost of the rows at their nearest centres."""
        threads = check_threads(n_threads)
        return self._score(self._encode(X, threads), sample_weight, threads)

    def _score(self, table: _core.Table, sample_weight: VectorLike, threads: int) -> float:
        self._require_costs()
        weights = check_sample_weight(sample_weight, table.n_rows)
        _, costs = self._assign(table, threads)
        return -float(np.sum(costs if weights is None else costs * weights))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the model file. If this fails, a file already at ``path`` is left as it was."""
        from ._atomic import write_atomically

        write_atomically(path, self.to_bytes())

    def to_onnx(self) -> "ModelProto":  # noqa: UP037 (inspect.signature would evaluate it)
        """An ONNX model from raw rows to ``label`` and ``distances``. Needs ``nearmean[onnx]``."""
        from ._onnx import to_onnx

        return to_onnx(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.from_bytes, (self.to_bytes(),)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.to_bytes() == other.to_bytes()

    def __hash__(self) -> int:
        return hash(self.to_bytes())

    def __repr__(self) -> str:
        return f"Model(metric={self.metric!r}, n_clusters={self.n_clusters}, n_features={self.n_features})"


Model.__module__ = "nearmean"  # pickles name the public path


def load(path: str | os.PathLike[str]) -> Model:
    """Read a model file. It runs no code from the file, and raises ValueError for a damaged one."""
    return Model(_core.load(path))

"""The user's table, whatever its form, as columns of numbers or of categories."""

import sys
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import Any, Literal, NamedTuple

import numpy as np

from . import _core
from ._checks import INTEGER
from ._types import Array, Floats, Labels, TableLike

type Kind = Literal["number", "boolean", "text", "category", "unsupported"]

FEW_CELLS = 2**20  # up to here, copying columns to read them together beats a call for each
_KINDS: dict[str, Kind] = {
    "b": "boolean", "i": "number", "u": "number", "f": "number", "U": "text", "S": "text",
}  # fmt: skip


class Dictionary(NamedTuple):
    """A column as integers, where ``base + slots[i]`` stands for ``levels[i]``. Slots rise."""

    raw: Array
    base: int
    slots: Array
    levels: list[Any]

    @classmethod
    def numbered(cls, codes: Array, levels: list[Any], base: int = 0) -> Dictionary:
        """From codes that count the levels from ``base``. Keeps them in the narrowest type."""
        narrowest = np.int8 if len(levels) < 2**7 else np.int16 if len(levels) < 2**15 else np.int32
        if codes.itemsize > np.dtype(narrowest).itemsize:
            codes = codes.astype(narrowest)
        return cls(codes, base, np.arange(len(levels)), levels)

    def _span(self) -> int:
        return int(self.slots[-1]) + 1 if len(self.slots) else 1

    def counts(self, weights: Floats | None = None) -> Floats:
        """The weight of the rows that hold each level."""
        size = self._span()
        totals = np.zeros(size)
        step = max(2**18, size)  # bincount widens its input, so it gets a piece at a time
        for start in range(0, len(self.raw), step):
            rows = slice(start, start + step)
            offsets = self.raw[rows].astype(np.intp) - self.base
            totals += np.bincount(offsets, None if weights is None else weights[rows], size)
        return totals[self.slots]

    def without_unused(self) -> Dictionary:
        used = np.flatnonzero(self.counts())
        return self._replace(slots=self.slots[used], levels=[self.levels[i] for i in used])

    def level_numbers(self) -> Labels:
        first = self.base + int(self.slots[0])
        offsets = np.subtract(self.raw, first, dtype=np.int32, casting="unsafe")
        if self.slots[-1] - self.slots[0] + 1 == len(self.slots):
            return offsets
        return self.lookup(np.arange(len(self.levels)))[2][self.slots[0] :].take(offsets)

    def lookup(self, codes: Array) -> tuple[Array, int, Array]:
        """The core's form of the column, given the code of each level."""
        table = np.zeros(self._span(), np.int32)
        table[self.slots] = codes
        return self.raw, self.base, table


def _as_bytes(matrix: Array) -> Array:
    """Several columns of floats as bytes, if that is what they all are."""
    if matrix.dtype.kind != "f" or matrix.shape[1] < 2:
        return matrix
    for rows in (matrix[:8], matrix):  # most other tables show it at once
        with np.errstate(invalid="ignore"):
            whole = rows.astype(np.uint8)
        if not np.array_equal(whole, rows) or whole.max(initial=0) == 255:
            return matrix
    return whole


def array_dictionaries(matrix: Array, threads: int = 0) -> list[Dictionary]:
    """A dictionary for each column. Booleans and small integers are used where they lie."""
    kind, matrix = matrix.dtype.kind, _as_bytes(matrix)
    small = _core.small_values(matrix, kind, threads) if matrix.dtype.kind in "biu" else None
    dictionaries = []
    for index, column in enumerate(matrix.T):
        if small and (found := small[index]):
            dictionaries.append(Dictionary(column, -1, *found))
        else:
            codes, firsts = _core.factorize(column)
            dictionaries.append(Dictionary.numbered(codes, column[firsts].tolist()))
    return dictionaries


def vector_dictionary(values: Array) -> Dictionary:
    return array_dictionaries(values[:, None])[0]


def is_missing(value: object) -> bool:
    if isinstance(value, (float, np.floating)):
        return bool(value != value)
    return value is None or type(value).__name__ in ("NAType", "NaTType")


def kind_of_objects(values: Array) -> Kind:
    types = set(map(type, values))
    if any(issubclass(each, str | bytes) for each in types):
        return "text"
    if any(
        hasattr(each, "isoformat") or "timedelta" in each.__name__.lower() or each is np.datetime64
        for each in types
        if each.__name__ != "NaTType"
    ):
        return "unsupported"
    if types & {bool, np.bool_} and all(
        isinstance(v, (bool, np.bool_)) or is_missing(v) for v in values
    ):
        return "boolean"
    return "number"


def readable(numbers: Array) -> Array:
    """The same numbers in a type that the core reads: nearly always the array itself."""
    dtype = numbers.dtype
    if dtype.char in "eg":
        return numbers.astype(np.float32 if dtype.char == "e" else np.float64)
    return numbers if dtype.isnative else numbers.astype(dtype.newbyteorder("="))


def unique_names(labels: list[Any], title: str) -> list[str]:
    names = list(map(str, labels))
    if len(set(names)) < len(names):
        repeated = Counter(names).most_common(1)[0][0]
        raise ValueError(f"{title} has more than one column named {repeated!r}")
    return names


class Columns(ABC):
    """A table that is read a column at a time, and never written."""

    sparse: _core.Table | None = None

    def __init__(self, title: str, n_rows: int, n_columns: int, labels: list[Any] | None) -> None:
        self.title = title
        self.n_rows = n_rows
        self.n_columns = n_columns
        self.labels = labels
        self._names: list[str] | None = None

    @property
    def names(self) -> list[str] | None:
        """The labels as text. Scoring seldom needs them, and a wide frame has many."""
        if self._names is None and self.labels is not None:
            self._names = unique_names(self.labels, self.title)
        return self._names

    @cached_property
    def positions(self) -> dict[str, int]:
        """By name."""
        return {name: index for index, name in enumerate(self.names or ())}

    @abstractmethod
    def kind(self, index: int) -> Kind: ...

    @abstractmethod
    def type_name(self, index: int) -> str: ...

    @abstractmethod
    def _numbers(self, index: int) -> Array: ...

    @abstractmethod
    def _dictionary(self, index: int) -> Dictionary: ...

    def describe(self, index: int) -> str:
        return f"column {index}" if self.names is None else f"column {self.names[index]!r}"

    def position(self, key: object, parameter: str) -> int:
        """The column that a parameter refers to, by name or else by position."""
        if self.labels is not None and str(key) in self.positions:
            return self.positions[str(key)]
        if (
            isinstance(key, INTEGER)
            and not isinstance(key, bool)
            and -self.n_columns <= key < self.n_columns
        ):
            return int(key) % self.n_columns
        raise ValueError(f"{parameter} refers to column {key!r}, which {self.title} does not have")

    def numbers(self, index: int) -> Array:
        """One numeric column, with NaN in its gaps."""
        kind = self.kind(index)
        if kind == "unsupported":
            raise self.unsupported(index)
        if kind in ("text", "category"):
            if self.n_rows == 0 or all(map(is_missing, self.dictionary(index).levels)):
                return np.full(self.n_rows, np.nan)
            raise ValueError(
                f"{self.describe(index)} of {self.title} holds {'strings' if kind == 'text' else 'categories'}, "
                "but must be numeric: convert it, drop it, or fit KPrototypes on mixed columns"
            )
        values = self._numbers(index)
        if values.dtype != object:
            return readable(values)
        try:
            return np.fromiter(
                (np.nan if is_missing(v) else float(v) for v in values), float, len(values)
            )
        except (TypeError, ValueError, OverflowError) as error:
            raise TypeError(f"{self.describe(index)} of {self.title}: {error}") from None

    def strips(self, indexes: Sequence[int]) -> list[Array]:
        """Those numeric columns, as vectors or as matrices of several."""
        return [self.numbers(index) for index in indexes]

    def table(self, indexes: Sequence[int]) -> _core.Table:
        """Those numeric columns, as the core reads them."""
        return _core.Table(self.n_rows, self.strips(indexes), [])

    def dictionary(self, index: int) -> Dictionary:
        if self.kind(index) == "unsupported":
            raise self.unsupported(index)
        return self._dictionary(index)

    def dictionaries(self, indexes: Sequence[int], threads: int = 0) -> list[Dictionary]:
        return [self.dictionary(index) for index in indexes]

    def unsupported(self, index: int) -> ValueError:
        name = self.type_name(index)
        return ValueError(
            ("Complex data not supported: " if "complex" in name else "")
            + f"{self.describe(index)} of {self.title} has the unsupported type {name}; "
            "drop it, or convert it to numbers (a date to days, say) or to text"
        )


class ArrayColumns(Columns):
    def __init__(self, matrix: Array, title: str, labels: list[Any] | None = None) -> None:
        super().__init__(title, len(matrix), matrix.shape[1], labels)
        self.numeric = matrix.dtype.kind in "biuf"
        self.matrix = readable(matrix) if self.numeric else matrix
        self._kinds: dict[int, Kind] = {}

    def integers(self) -> Array | None:
        """The whole matrix, if it holds integers, booleans or small whole floats."""
        matrix = _as_bytes(self.matrix)
        return matrix if matrix.dtype.kind in "biu" else None

    def kind(self, index: int) -> Kind:
        letter = self.matrix.dtype.kind
        if letter != "O":
            return _KINDS.get(letter, "unsupported")
        if index not in self._kinds:
            self._kinds[index] = kind_of_objects(self.matrix[:, index])
        return self._kinds[index]

    def type_name(self, index: int) -> str:
        return "date or time" if self.matrix.dtype == object else str(self.matrix.dtype)

    def _numbers(self, index: int) -> Array:
        return self.matrix[:, index]

    def _dictionary(self, index: int) -> Dictionary:
        return vector_dictionary(self.matrix[:, index])

    def strips(self, indexes: Sequence[int]) -> list[Array]:
        if self.numeric and indexes == range(self.n_columns):
            return [self.matrix]
        if self.numeric and 0 < self.n_rows * len(indexes) <= FEW_CELLS:
            return [self.matrix[:, list(indexes)]]
        return super().strips(indexes)

    def dictionaries(self, indexes: Sequence[int], threads: int = 0) -> list[Dictionary]:
        if self.numeric and len(indexes) == self.n_columns:
            every = array_dictionaries(self.matrix, threads)
            return [every[index] for index in indexes]
        if self.numeric and self.n_rows * len(indexes) <= FEW_CELLS:
            return array_dictionaries(self.matrix[:, list(indexes)], threads)
        return super().dictionaries(indexes)


def _as_matrix(X: TableLike, title: str, keep_types: bool) -> Array:
    if isinstance(X, np.ndarray):
        matrix = np.asarray(X)
        if hasattr(X, "mask") and np.any(X.mask):
            as_objects = keep_types or matrix.dtype.kind not in "biuf"
            matrix = np.where(X.mask, np.array(None) if as_objects else np.nan, matrix)
    else:
        try:
            matrix = np.asarray(X)
        except ValueError:
            raise ValueError(f"the rows of {title} must all have the same length") from None
        # NumPy would turn the numbers in a mixed list into text, or its integers into floats.
        if isinstance(X, list | tuple) and matrix.dtype.kind in ("USif" if keep_types else "US"):
            matrix = np.array(X, dtype=object)
    return matrix.astype(object) if matrix.dtype.kind == "T" else matrix


@lru_cache(64)
def _frame_reader(kind: type) -> Callable[[Any, str, bool], Columns] | None:
    if issubclass(kind, np.ndarray | list | tuple) or hasattr(kind, "__dask_graph__"):
        return None
    if not (hasattr(kind, "columns") or hasattr(kind, "schema")):
        return None
    from ._frames import reader_for

    return reader_for(kind)


def read_columns(
    X: TableLike,
    title: str = "X",
    *,
    keep_types: bool = False,
    sparse: bool = False,
    owner: str = "this call",
    threads: int = 1,
) -> Columns:
    """Wrap a table without copying it. ``keep_types`` keeps a list's booleans and integers."""
    if type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "biuf":
        return ArrayColumns(X, title)
    kind: type = type(X)
    if read_frame := _frame_reader(kind):
        return read_frame(X, title, keep_types)
    if isinstance(X, Columns):
        return X
    if not isinstance(X, (np.ndarray, list, tuple)):
        if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(X):
            from ._sparse import SparseColumns, refusal

            if sparse:
                return SparseColumns(X, title, threads)
            raise refusal(title, owner)
        if hasattr(X, "__dask_graph__"):
            raise TypeError(f"{title} is a Dask collection: use nearmean.dask, or compute it first")
    matrix = _as_matrix(X, title, keep_types)
    if matrix.dtype.names and matrix.ndim == 1:
        from ._frames import RecordColumns

        return RecordColumns(matrix, title)
    if matrix.ndim != 2:
        raise ValueError(
            f"{title} must be a 2D table of rows and columns, got shape {matrix.shape}. Reshape your "
            "data with reshape(-1, 1) if it is one column, or reshape(1, -1) if it is one row"
        )
    return ArrayColumns(matrix, title)


def require_data(columns: Columns) -> Columns:
    name = columns.names[0] if columns.names and columns.n_columns == 1 else ""
    for mark in ";\t|,":
        if mark in name and columns.kind(0) == "text":
            levels = columns.dictionary(0).levels[:20]
            if levels and all(
                str(level).count(mark) >= name.count(mark) for level in levels if level
            ):
                raise ValueError(
                    f"{columns.title} has one column, {name[:40]!r}, whose cells look like whole lines: "
                    f"read the file with {mark!r} as the separator"
                )
    shape = (columns.n_rows, columns.n_columns)
    for size, what in zip(shape, ("sample(s)", "feature(s)"), strict=True):
        if size == 0:
            raise ValueError(
                f"{columns.title} has 0 {what} (shape={shape}) while a minimum of 1 is required."
            )
    return columns

"""A table as the core reads it, in the space of a fitted model."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from . import _core
from ._columns import ArrayColumns, Columns, Dictionary, read_columns
from ._types import Array, Floats, TableLike

_SINGLE = {np.dtype(np.float32)}


def numeric_features(space: _core.Space) -> Sequence[int]:
    categorical = set(space.categorical)
    every = range(space.n_features)
    return [index for index in every if index not in categorical] if categorical else every


def is_single(strips: Sequence[Array]) -> bool:
    """Whether results should be float32, as they are for float32 input."""
    return {strip.dtype for strip in strips} == _SINGLE


def positions_in(
    columns: Columns, names: Sequence[str] | None, n_features: int, owner: str
) -> Sequence[int]:
    """Where each fitted feature is: by name if both sides have names, else by position."""
    if names is not None and columns.names is not None and list(names) != columns.names:
        positions = columns.positions
        if absent := [name for name in names if name not in positions]:
            listed = ", ".join(map(repr, absent[:10])) + (", ..." if len(absent) > 10 else "")
            raise ValueError(f"{columns.title} is missing columns that {owner} expects: {listed}")
        return [positions[name] for name in names]
    if columns.n_columns != n_features:
        raise ValueError(
            f"{columns.title} has {columns.n_columns} features, but {owner} is expecting "
            f"{n_features} features as input"
        )
    return range(n_features)


def build_table(
    space: _core.Space,
    n_rows: int,
    strips: list[Array],
    dictionaries: Mapping[int, Dictionary],
    title: str,
) -> _core.Table:
    """Categorical features without a dictionary are those of weight 0: any code will do."""
    codes = []
    for feature in space.categorical:
        if dictionary := dictionaries.get(feature):
            raw, base, slots, levels = dictionary
            codes.append((raw, base, space.codes(feature, levels, slots, title)))
        else:
            codes.append((np.broadcast_to(np.uint8(0), n_rows), 0, np.zeros(1, np.int32)))
    return _core.Table(n_rows, strips, codes)


def encode(
    space: _core.Space,
    X: TableLike,
    *,
    title: str = "X",
    owner: str = "the model",
    threads: int = 0,
    sparse: bool = False,
) -> _core.Table:
    categorical = not sparse and space.categorical  # listing them is slow in a wide space
    if isinstance(X, (list, tuple)) and not X:
        X = np.empty((0, space.n_features))
    columns = read_columns(
        X, title, keep_types=bool(categorical), sparse=sparse, owner=owner, threads=threads
    )
    as_fitted = columns.labels is None or space.has_names(columns.labels)
    positions = positions_in(columns, None if as_fitted else space.names, space.n_features, owner)
    if not categorical:
        return columns.table(positions)
    return categorical_table(space, columns, positions, threads)


def categorical_table(
    space: _core.Space, columns: Columns, positions: Sequence[int], threads: int
) -> _core.Table:
    """For a space with categorical features, which are at these positions among the columns."""
    whole = isinstance(positions, range) and space.metric == "hamming"
    integers = columns.integers() if whole and isinstance(columns, ArrayColumns) else None
    if integers is not None and (table := _core.code_table(space, integers, threads)):
        return table
    strips = columns.strips([positions[feature] for feature in numeric_features(space)])
    factors = space.factors
    weighted = [feature for feature in space.categorical if factors[feature] > 0]
    dictionaries = columns.dictionaries([positions[feature] for feature in weighted], threads)
    return build_table(
        space, columns.n_rows, strips, dict(zip(weighted, dictionaries, strict=True)), columns.title
    )


def vectors(strips: Sequence[Array]) -> Iterator[Array]:
    for strip in strips:
        yield from strip.T if strip.ndim == 2 else [strip]


def take_rows(table: _core.Table, rows: Array | slice) -> _core.Table:
    if table.sparse:
        from ._sparse import take_sparse_rows

        return take_sparse_rows(table, rows)
    numbers = [strip[rows] for strip in table.numbers]
    codes = [(raw[rows], base, lookup) for raw, base, lookup in table.codes]
    return _core.Table(len(numbers[0] if numbers else codes[0][0]), numbers, codes)


def _dense_strips(table: _core.Table) -> list[Array]:
    if table.sparse:
        raise TypeError(
            "X is sparse, but this needs dense data: use X.toarray(), or a sample of it"
        )
    return table.numbers


def _filled(values: Array, fills: Floats) -> Floats:
    if np.isnan(fills).all():
        return values.astype(np.float64)
    return np.where(np.isnan(values), fills, values).astype(np.float64, copy=False)


def filled_numbers(space: _core.Space, table: _core.Table) -> Iterator[Floats]:
    """Each numeric feature in the user's units, with its gaps filled."""
    fills = space.fills[numeric_features(space)]
    for values, fill in zip(vectors(_dense_strips(table)), fills, strict=True):
        yield _filled(values, fill)


def filled_matrix(space: _core.Space, table: _core.Table) -> Floats:
    matrix = np.ascontiguousarray(np.column_stack(_dense_strips(table)))
    return _filled(matrix, space.fills[numeric_features(space)])


def category_codes(table: _core.Table) -> Iterator[Array]:
    """Each categorical feature as vocabulary indexes, with -1 for an unknown category."""
    for raw, base, lookup in table.codes:
        yield lookup[raw.astype(np.intp) - base]


def scaled_numbers(space: _core.Space, table: _core.Table) -> Floats:
    """The numeric features as a matrix in the scaled and weighted space."""
    numeric = numeric_features(space)
    return (filled_matrix(space, table) - space.offsets[numeric]) * space.factors[numeric]

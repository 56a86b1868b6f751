"""Checks on parameters, with errors that name them."""

import math
from collections.abc import Collection
from typing import Any

import numpy as np

from ._types import Floats, Seed, VectorLike

# Making such a union takes longer than the rest of a check.
INTEGER = int | np.integer
_REAL = INTEGER | float | np.floating


def check_count(name: str, value: object, least: int = 1, most: int = 2**31 - 1) -> int:
    if isinstance(value, bool) or not isinstance(value, INTEGER) or not least <= value <= most:
        raise ValueError(f"{name} must be an integer from {least} to {most:,}, got {value!r}")
    return int(value)


def check_real(
    name: str, value: object, *, positive: bool = False, most: float = math.inf
) -> float:
    """Accept a finite number that is at least zero, or above it if ``positive``."""
    if not isinstance(value, bool) and isinstance(value, _REAL):
        number = float(value)
        if math.isfinite(number) and (number > 0 if positive else number >= 0) and number <= most:
            return number
    limits = ("above 0" if positive else "at least 0") + (
        f" and at most {most:g}" if most < math.inf else ""
    )
    raise ValueError(f"{name} must be a finite number {limits}, got {value!r}")


def check_choice(name: str, value: object, choices: Collection[str | None]) -> Any:
    if not (value is None or isinstance(value, str)) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, got {value!r}")
    return value


def check_verbose(verbose: object) -> bool:
    return bool(verbose if isinstance(verbose, bool) else check_count("verbose", verbose, 0))


def check_threads(n_threads: object) -> int:
    """Return the core's form of ``n_threads``, where 0 is the default."""
    return 0 if n_threads is None else check_count("n_threads", n_threads)


def check_seed(random_state: Seed) -> int:
    """Return a seed for the core. None draws one from NumPy's global state, as in scikit-learn."""
    if random_state is None:
        return int(np.random.random() * 2**53)  # noqa: NPY002
    if isinstance(random_state, INTEGER):
        return check_count("random_state", random_state, 0, 2**64 - 1)
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int(random_state.random() * 2**53)
    raise ValueError(
        f"random_state must be None, an integer, a RandomState or a Generator, got {random_state!r}"
    )


def check_sample_weight(
    sample_weight: VectorLike, n_rows: int, *, may_be_zero: bool = False
) -> Floats | None:
    if sample_weight is None:
        return None
    given = np.asanyarray(sample_weight)
    try:
        if given.dtype.kind not in "biufO":
            raise TypeError(f"got dtype {given.dtype}")
        weights: Floats = np.asarray(given, dtype=np.float64, order="C")
    except (TypeError, ValueError) as error:
        raise ValueError(f"sample_weight must hold numbers: {error}") from None
    if weights.ndim == 0:
        weights = np.full(n_rows, weights)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows")
    if hasattr(given, "mask"):
        weights = np.where(given.mask, np.nan, weights)
    if n_rows and not (weights.min() >= 0 and weights.max() < math.inf):
        row = np.flatnonzero(~((weights >= 0) & (weights < math.inf)))[0]
        raise ValueError(
            f"sample_weight must be finite and not negative, but row {row} has {weights[row]}"
        )
    if n_rows and not may_be_zero and not weights.any():
        raise ValueError("sample_weight is zero for every row; at least one must be above zero")
    return weights

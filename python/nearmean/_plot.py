"""Pictures of a clustering. Needs ``nearmean[plot]``."""

from typing import Any

import numpy as np

from . import _core
from ._checks import check_count
from ._describe import feature_names
from ._encode import (
    category_codes,
    encode,
    filled_matrix,
    numeric_features,
    scaled_numbers,
    take_rows,
)
from ._estimator import model_and_rows
from ._types import Array, Floats, TableLike

# Names from the user's data are never read as mathtext or TeX.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}
_MOST_LEVELS = 30


def pyplot() -> Any:
    try:
        import matplotlib.pyplot
    except ImportError as error:
        raise ImportError(
            "plots need matplotlib: install nearmean with the [plot] extra"
        ) from error
    return matplotlib.pyplot


def cluster_colors(count: int) -> Array:
    colormaps = pyplot().colormaps
    if count <= 10:
        return np.asarray(colormaps["tab10"](np.arange(count)))
    return np.asarray(colormaps["turbo"](0.05 + 0.9 * (np.arange(count) * 0.618 % 1)))


def _embed(space: _core.Space, tables: list[_core.Table]) -> Floats:
    """The tables' rows as points whose squared distances mirror the model's costs."""
    numeric = numeric_features(space)
    parts = []
    if len(numeric):
        parts.append(np.vstack([scaled_numbers(space, table) for table in tables]))
        if space.metric == "cosine":
            parts[0] /= np.linalg.norm(parts[0], axis=1, keepdims=True)
    for factor, *codes in zip(
        space.factors[space.categorical], *map(category_codes, tables), strict=True
    ):
        joined = np.concatenate(codes)
        levels, counts = np.unique(joined, return_counts=True)
        parts.append(
            (joined[:, None] == levels[np.argsort(-counts)[:_MOST_LEVELS]]) * np.sqrt(factor / 2)
        )
    return np.hstack(parts)


def _project(points: Floats, n_rows: int) -> tuple[Floats, list[str]]:
    """Onto the first two principal components of the first ``n_rows`` points."""
    points = np.pad(points - points[:n_rows].mean(axis=0), ((0, 0), (0, 1)))
    rows = points[:n_rows]
    if points.shape[1] > n_rows >= 2:
        axes = np.linalg.svd(rows, full_matrices=False)[2][:2].T
    else:
        axes = np.linalg.eigh(rows.T @ rows)[1][:, :-3:-1]
    shares = ((rows @ axes) ** 2).sum(axis=0) / ((rows**2).sum() or 1)
    return points @ axes, [
        f"component {i + 1} ({share:.0%} of the variance)" for i, share in enumerate(shares)
    ]


def plot_clusters(estimator: Any, X: TableLike, *, ax: Any = None, max_points: int = 10_000) -> Any:
    """Draw the rows of X by cluster, with the numbered centres, and return the Axes.

    One or two numeric features are drawn in their own units. Any other table is projected onto two
    principal components, after scaling and weights. At most ``max_points`` rows are drawn.
    """
    max_points = check_count("max_points", max_points)
    model, rows = model_and_rows(estimator, X)
    space, k = model._space, model.n_clusters
    table = encode(space, rows)
    if table.n_rows == 0:
        raise ValueError("X has no rows to plot")
    labels = model._predict(table, 0)
    sizes = np.bincount(labels, minlength=k)
    # A random order, so that no cluster is always drawn on top.
    shown = np.random.default_rng(0).choice(
        table.n_rows, min(table.n_rows, max_points), replace=False
    )
    tables, labels, count = (
        [take_rows(table, shown), encode(space, model.centers)],
        labels[shown],
        len(shown),
    )

    if space.categorical or model.n_features > 2:
        points, titles = _project(_embed(space, tables), count)
    else:
        points = np.vstack([filled_matrix(space, each) for each in tables])
        titles = [*feature_names(model), "cluster"]
        if model.n_features == 1:
            points = np.column_stack([points, np.append(labels, np.arange(k))])

    ax = pyplot().subplots(layout="constrained")[1] if ax is None else ax
    colors = cluster_colors(k)
    ax.scatter(
        *points[:count].T,
        c=colors[labels],
        s=np.clip(12_000 / count, 3, 25),
        alpha=0.65,
        linewidths=0,
    )
    numbered = k <= 40
    ax.scatter(
        *points[count:].T, c="white", edgecolors="black", s=170 if numbered else 14, zorder=3
    )
    for cluster, center in enumerate(points[count:] if numbered else ()):
        ax.text(*center, str(cluster), ha="center", va="center_baseline", fontsize=8, zorder=4)
    if k <= 10:
        handles = [
            pyplot().Line2D([], [], marker="o", linestyle="", color=color) for color in colors
        ]
        ax.legend(handles, [f"{c}: {size:,} rows" for c, size in enumerate(sizes)], fontsize=8)
    ax.set_xlabel(titles[0], **LITERAL)
    ax.set_ylabel(titles[1], **LITERAL)
    return ax

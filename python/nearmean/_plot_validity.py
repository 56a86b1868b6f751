"""Pictures for judging k. Needs ``nearmean[plot]``."""

from typing import TYPE_CHECKING, Any

import numpy as np

from . import _core
from ._checks import check_threads
from ._plot import LITERAL, cluster_colors, pyplot
from ._types import TableLike, VectorLike
from ._validity import read_labelled

if TYPE_CHECKING:
    from ._choose_k import ChooseKResult

_TITLES = {
    "cost": "Cost",
    "elbow": "Elbow sharpness (higher is better)",
    "silhouette": "Silhouette (higher)",
    "calinski_harabasz": "Calinski-Harabasz (higher)",
    "davies_bouldin": "Davies-Bouldin (lower)",
    "ratio": "Within / between (lower)",
    "gap": "Gap, with its standard error",
}
_BAND_POINTS = 500


def plot_curves(result: ChooseKResult) -> Any:
    names = [name for name in _TITLES if name in result.scores]
    width = -(-len(names) // 2)
    figure = pyplot().figure(figsize=(3.4 * width, 5.4), layout="constrained")
    at = result.ks.index(result.best_k)
    for place, name in enumerate(names, 1):
        ax, curve = figure.add_subplot(2, width, place), result.scores[name]
        ax.errorbar(
            result.ks, curve, result.scores["gap_error"] if name == "gap" else None, marker="."
        )
        ax.axvline(result.best_k, color="tab:red", linestyle="--", linewidth=1)
        ax.plot(result.best_k, curve[at], "o", color="tab:red")
        ax.set(
            title=_TITLES[name],
            xlabel="k",
            yscale="log" if name == "cost" and curve.min() > 0 else "linear",
        )
        ax.xaxis.get_major_locator().set_params(integer=True, steps=[1, 2, 5, 10])
    figure.suptitle(repr(result).splitlines()[0])
    return figure


def plot_silhouette(
    X: TableLike,
    labels: VectorLike,
    metric: Any = "euclidean",
    *,
    ax: Any = None,
    n_threads: int | None = None,
) -> Any:
    """Draw each cluster's sorted silhouettes as a band, with their mean, and return the Axes."""
    data = read_labelled(X, labels, metric, None)
    values = _core.silhouettes(
        data.space, data.table, [data.labels], None, None, check_threads(n_threads)
    )[0]
    ax = pyplot().subplots(layout="constrained")[1] if ax is None else ax
    colors, top, middles = cluster_colors(len(data.names)), 0.0, []
    for cluster, color in enumerate(colors):
        own = np.sort(values[data.labels == cluster])[::-1]
        ranks = np.linspace(0, len(own), min(len(own) + 1, _BAND_POINTS))
        ax.fill_betweenx(
            top + ranks, own[np.minimum(ranks.astype(int), len(own) - 1)], color=color, linewidth=0
        )
        middles.append(top + len(own) / 2)
        top += len(own) + 0.01 * len(values)
    ax.axvline(values.mean(), color="black", linestyle="--", linewidth=1)
    ax.set_yticks(middles, [str(name) for name in data.names], **LITERAL)
    ax.set(
        xlabel=f"silhouette (mean {values.mean():.2f})",
        ylabel="cluster",
        xlim=(min(values.min(), 0) - 0.05, 1),
        ylim=(top, -0.01 * len(values)),
    )
    return ax

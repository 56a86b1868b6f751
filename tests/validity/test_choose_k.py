import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import metrics
from sklearn.datasets import make_circles

from nearmean import (
    Isodata,
    KernelKMeans,
    KMeans,
    KMedians,
    KModes,
    KPrototypes,
    MiniBatchKMeans,
    choose_k,
    plot_silhouette,
)
from support import mixed_frame, separated

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
LINE = (
    np.random.default_rng(0).standard_normal((400, 2))
    + np.c_[np.arange(400) // 50 * 20, np.zeros(400)]
)


@pytest.mark.parametrize(
    "method", ["auto", "elbow", "silhouette", "ratio", "calinski_harabasz", "davies_bouldin"]
)
@pytest.mark.parametrize("top", [10, 20, 40])
def test_eight_blobs_on_a_line_whatever_the_range(top, method):
    assert choose_k(LINE, range(1, top + 1), method, random_state=0).best_k == 8


@pytest.mark.parametrize(("k", "d"), [(2, 2), (13, 2), (4, 5), (9, 20), (6, 50)])
def test_auto_finds_k_in_mixtures(k, d):
    assert choose_k(separated(k, d, gap=6)[0], random_state=0).best_k == k


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    ("kind", "d"), [("random", 2), ("random", 6), ("standard_normal", 1), ("standard_normal", 20)]
)
def test_auto_answers_one_for_noise_or_a_single_blob(kind, d, seed):
    assert (
        choose_k(getattr(np.random.default_rng(seed), kind)((300, d)), random_state=seed).best_k
        == 1
    )


@pytest.mark.parametrize("seed", range(2))
def test_wide_noise_has_one_cluster_and_a_cost_curve_as_low_as_separate_fits(seed):
    X = np.random.default_rng(seed).random((2000, 300), np.float32)
    result = choose_k(X, random_state=seed)
    assert result.best_k == 1
    total, halved = result.scores["cost"][:2]
    assert total - halved > 0.8 * (total - KMeans(2, random_state=9).fit(X).inertia_)


def test_auto_sees_a_gap_between_two_slabs():
    rng = np.random.default_rng(0)
    slab = np.c_[0.12 + rng.triangular(0, 0, 2.6, 500), rng.random(500) * 2]
    X = np.vstack([slab, slab * [-1, 1]])
    assert choose_k(X, random_state=0).best_k == 2


@pytest.mark.parametrize("reference", ["pca", "box"])
def test_gap_with_the_one_standard_error_rule(reference):
    result = choose_k(separated(3, 4)[0], range(1, 8), "gap", random_state=0, reference=reference)
    gap, error = result.scores["gap"], result.scores["gap_error"]
    assert result.best_k == 3 == 1 + np.argmax(gap[:-1] >= gap[1:] - error[1:])
    assert (
        choose_k(
            np.random.default_rng(0).random((300, 2)),
            range(1, 8),
            "gap",
            random_state=0,
            reference=reference,
        ).best_k
        == 1
    )


def test_the_gap_of_one_cluster_by_hand():
    X = np.repeat([[0.0], [1.0]], 2000, axis=0) + np.linspace(0, 1e-6, 4000)[:, None]
    result = choose_k(X, range(1, 6), "gap", random_state=0)
    assert result.scores["gap"][0] == pytest.approx(np.log((1 / 12) / (1 / 4)), abs=0.02)


@pytest.mark.parametrize(
    ("ks", "method", "best"),
    [(range(1, 6), "auto", 5), (range(2, 8), "silhouette", 7), (range(8, 12), "auto", 8)],
)
def test_a_choice_at_the_edge_warns(ks, method, best):
    with pytest.warns(UserWarning, match="edge"):
        assert choose_k(LINE, ks, method, random_state=0).best_k == best


def test_the_result_holds_the_curves_and_the_fit():
    given = KMeans(3, scale="minmax", feature_weights=[1, 0])
    result = choose_k(LINE, [12, 4, 6, 8, 10], estimator=given, random_state=0)
    best, Z = result.best_estimator, LINE[:, :1] / np.ptp(LINE[:, 0])
    assert (result.ks, best.n_clusters, given.n_clusters, result.sampled_rows) == (
        [4, 6, 8, 10, 12],
        8,
        3,
        None,
    )
    assert not hasattr(given, "model_")
    assert_array_equal(best.predict(LINE), best.labels_)
    assert result.scores["cost"][2] == best.inertia_
    for name in ("silhouette", "calinski_harabasz", "davies_bouldin"):
        assert result.scores[name][2] == pytest.approx(
            getattr(metrics, f"{name}_score")(Z, best.labels_)
        )
    assert repr(result).startswith("k = 8 by auto\n")
    assert "\n>   8" in repr(result)


def test_a_large_table_is_sampled_and_says_so():
    X = np.tile(LINE, (10, 1))
    result = choose_k(X, range(1, 12), sample_size=1000, random_state=0)
    assert (result.best_k, result.sampled_rows, len(result.best_estimator.labels_)) == (
        8,
        1000,
        4000,
    )
    assert "sample of 1,000 rows" in repr(result)


@pytest.mark.parametrize(
    ("estimator", "X", "k"),
    [
        (KMedians(), LINE, 8),
        (MiniBatchKMeans(), LINE, 8),
        (KMeans(metric="cosine"), separated(4, 9, gap=30)[0], 4),
        (KMeans(), sparse.csr_array(separated(4, 9)[0]), 4),
        (KModes(), (separated(4, 30, gap=20)[0] // 4).astype(int), 4),
        (KPrototypes(), mixed_frame(900), 3),
        (KernelKMeans(), make_circles(400, noise=0.04, factor=0.4, random_state=0)[0], 2),
        (KernelKMeans(), separated(5, 3)[0], 5),
        (KernelKMeans(), separated(1, 2)[0], 1),
    ],
)
def test_every_estimator_can_be_swept(estimator, X, k):
    assert choose_k(X, range(1, 11), estimator=estimator, random_state=0).best_k == k


def test_few_distinct_rows():
    assert choose_k(np.repeat(np.eye(3), 20, axis=0), range(1, 8), random_state=0).best_k == 3
    assert choose_k(np.ones((50, 2)), range(1, 8), random_state=0).best_k == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *(({"ks": ks}, "ks") for ks in ([], [3], [0, 1], [1, 401], [1.5, 2], 5)),
        ({"method": "vote"}, "method"),
        ({"reference": "normal"}, "reference"),
        ({"estimator": Isodata()}, "told its k"),
        ({"estimator": KMeans(2, init=LINE[:2])}, "init"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        choose_k(LINE, **options)


def test_progress_and_plots(capsys):
    result = choose_k(LINE, range(1, 11), random_state=0, verbose=1)
    assert "choose_k" in capsys.readouterr().err
    figure = result.plot()
    assert [ax.lines[1].get_xdata()[0] for ax in figure.axes] == [8] * 6
    ax = plot_silhouette(LINE, np.char.add(r"$\bad$", result.best_estimator.labels_.astype(str)))
    ax.figure.canvas.draw()
    assert len(ax.collections) == 8
    assert ax.lines[0].get_xdata()[0] == pytest.approx(result.scores["silhouette"][7])
    plt.close("all")

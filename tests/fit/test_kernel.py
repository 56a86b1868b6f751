import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import make_circles, make_moons
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score, pairwise_kernels

from nearmean import KernelKMeans, KMeans, rbf_kernel, reference
from support import blobs, column, groups, separated, squared_distances

X = blobs(90, 3, 3)[0]


def feature_distances(cross, diagonal, gram, labels, weights, normalize):
    """Squared distances to the centres, straight from the definition, and each row's degree."""
    fitted_degrees, degrees = (
        matrix @ weights if normalize else np.ones(len(matrix)) for matrix in (gram, cross)
    )
    members = (labels[:, None] == np.arange(labels.max() + 1)) * weights[:, None]
    members /= fitted_degrees @ members
    norms = np.diag(members.T @ gram @ members)
    return (diagonal / degrees**2)[:, None] - 2 * (cross @ members) / degrees[
        :, None
    ] + norms, degrees


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("kernel", ["rbf", "laplacian", "polynomial"])
@pytest.mark.parametrize(
    "X", [X, blobs(90, 37, 3)[0] / 20, blobs(333, 40, 3)[0] / 20], ids=["narrow", "wide", "long"]
)
def test_the_cost_is_the_true_one_and_never_rises(X, kernel, normalize):
    weights = np.random.default_rng(0).integers(1, 4, size=len(X)).astype(float)
    options = {"gamma": 0.3, **({"degree": 2, "coef0": 1} if kernel == "polynomial" else {})}
    fitted = KernelKMeans(
        4, kernel=kernel, normalize=normalize, init="random", n_init=1, random_state=0, **options
    )
    fitted.fit(X, sample_weight=weights)
    gram = pairwise_kernels(X, metric=kernel, **options)
    squares, degrees = feature_distances(
        gram, np.diag(gram), gram, fitted.labels_, weights, normalize
    )
    assert_array_equal(fitted.labels_, squares.argmin(axis=1))
    assert_array_equal(fitted.predict(X), fitted.labels_)
    assert_allclose(fitted.transform(X) ** 2, squares, rtol=1e-8)
    assert fitted.inertia_ == pytest.approx((weights * degrees) @ squares.min(axis=1))
    assert fitted.score(X, sample_weight=weights) == pytest.approx(-fitted.inertia_)
    assert fitted.n_iter_ > 1
    assert np.all(np.diff(fitted.cost_history_) <= 1e-9 * fitted.inertia_)


@pytest.mark.parametrize("normalize", [False, True])
def test_iterations_match_the_plain_python_oracle(normalize):
    start = squared_distances(X, X[:4]).argmin(axis=1).tolist()
    expected = reference.kernel_kmeans(X.tolist(), 4, gamma=0.1, normalize=normalize, labels=start)
    fitted = KernelKMeans(4, gamma=0.1, normalize=normalize, init=X[:4]).fit(X)
    assert fitted.labels_.tolist() == expected.labels
    assert fitted.inertia_ == pytest.approx(expected.inertia)


@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
@pytest.mark.parametrize("d", [9, 40])
def test_rows_midway_between_clusters_get_the_label_that_the_model_gives(d, kernel, normalize):
    """Only rounding separates the two halves for them, and the fit's sums round in their own way."""
    rng = np.random.default_rng(0)
    half = rng.standard_normal((200, d)) + np.eye(d)[0] * 9
    mirrored, midway = half * np.r_[-1, np.ones(d - 1)], half * np.r_[0, np.ones(d - 1)]
    rows, weights = np.vstack([half, mirrored, midway]), np.repeat([1, 1, 0], 200)
    fitted = KernelKMeans(2, kernel=kernel, gamma=0.02, normalize=normalize, init=half[:2])
    fitted.fit(rows, sample_weight=weights)
    assert fitted.n_iter_ > 1
    assert groups(fitted.labels_[:400]) == groups(np.repeat([0, 1], 200))
    assert_array_equal(fitted.labels_, fitted.predict(rows))


def test_the_threads_change_no_bit_of_a_wide_fit():
    rows = blobs(1000, 40, 3)[0]
    fits = (KernelKMeans(4, gamma=1e-3, init=rows[:4], n_threads=n).fit(rows) for n in (1, 2, 7))
    assert len({fit.model_ for fit in fits}) == 1


def test_a_row_scores_the_same_alone_as_in_a_batch():
    rows = blobs(150, 21, 3)[0]
    fitted = KernelKMeans(3, random_state=0).fit(rows)
    assert_array_equal(fitted.transform(rows), [fitted.transform([row])[0] for row in rows])


def test_the_centres_own_norm_belongs_in_the_distance():
    for seed in range(10):
        fitted = KernelKMeans(2, gamma=1, normalize=False, random_state=seed).fit(
            column([0, 0, 0, 2, 4, 6, 8])
        )
        assert fitted.inertia_ == pytest.approx(2.973, abs=5e-4)
        assert fitted.predict([[1]])[0] == fitted.labels_[-1] != fitted.labels_[0]


@pytest.mark.parametrize(("n", "landmarks"), [(300, None), (3000, None), (12_000, 1000)])
@pytest.mark.parametrize(
    "shape",
    [
        lambda n: make_moons(n, noise=0.06, random_state=n),
        lambda n: make_circles(n, noise=0.04, factor=0.5, random_state=n),
    ],
)
def test_defaults_find_the_shapes_in_any_units(shape, n, landmarks):
    rows, truth = shape(n)
    fitted = KernelKMeans(2, random_state=0).fit(rows * 1e-6 + 3)
    assert adjusted_rand_score(truth, fitted.labels_) > 0.98
    assert fitted.n_landmarks_ == landmarks
    assert_array_equal(fitted.predict(rows * 1e-6 + 3), fitted.labels_)
    assert fitted.score(rows * 1e-6 + 3) == pytest.approx(-fitted.inertia_)
    new, new_truth = shape(500)
    assert adjusted_rand_score(new_truth, fitted.predict(new * 1e-6 + 3)) > 0.97


@pytest.mark.parametrize("n", [900, 11_000])
@pytest.mark.parametrize("d", [2, 10, 50])
def test_defaults_do_as_well_as_kmeans_on_blobs(d, n):
    rows, truth = blobs(n, d, 5, seed=1, spread=5 / d**0.6)
    ours, plain = (
        adjusted_rand_score(truth, e.fit_predict(rows))
        for e in (KernelKMeans(5, random_state=0), KMeans(5, random_state=0))
    )
    assert ours >= plain - 0.02


def test_noisy_moons_are_split_at_their_gap_on_every_seed():
    for seed in range(12):
        rows, truth = make_moons(500, noise=0.08, random_state=seed)
        assert adjusted_rand_score(truth, KernelKMeans(2, random_state=0).fit_predict(rows)) > 0.95


def test_a_precomputed_kernel_equals_the_named_one():
    rows = make_circles(200, noise=0.04, factor=0.4, random_state=0)[0]
    named = KernelKMeans(2, gamma=30, random_state=0).fit(rows)
    given = KernelKMeans(2, kernel="precomputed", normalize=True, random_state=0).fit(
        rbf_kernel(rows, gamma=30)
    )
    assert groups(given.labels_) == groups(named.labels_)
    assert_allclose(
        np.sort(given.transform(rbf_kernel(rows[:9] + 0.01, rows, 30))),
        np.sort(named.transform(rows[:9] + 0.01)),
    )


def test_a_linear_kernel_is_kmeans():
    fitted = KernelKMeans(3, kernel="precomputed", random_state=0).fit(X @ X.T)
    assert fitted.inertia_ == pytest.approx(
        KMeans(3, refine="thorough", random_state=0).fit(X).inertia_
    )
    assert_array_equal(fitted.predict(X @ X.T), fitted.labels_)
    with pytest.raises(ValueError, match="diagonal"):
        fitted.transform(X @ X.T)


def test_scaling_and_weights_apply_before_the_kernel():
    Z = (X - X.mean(axis=0)) / X.std(axis=0) * [2, 1, 0]
    fitted = KernelKMeans(
        3, gamma=0.2, init=X[:3], scale="standard", feature_weights=[4, 1, 0]
    ).fit(X)
    assert_allclose(fitted.transform(X), KernelKMeans(3, gamma=0.2, init=Z[:3]).fit_transform(Z))


@pytest.mark.parametrize("landmarks", [None, 30])
@pytest.mark.parametrize("normalize", [False, True])
@pytest.mark.parametrize(
    "options",
    [{}, {"gamma": 1e12}, {"gamma": 1e-12}, {"init": "k-means++"}, {"kernel": "laplacian"}],
)
def test_duplicates_outliers_and_underflow_give_k_clusters(options, normalize, landmarks):
    rows = np.vstack([np.repeat(X[:40], 3, axis=0), [[1e4, 0, 0], [0, -1e4, 0]]])
    fitted = KernelKMeans(
        6, normalize=normalize, n_landmarks=landmarks, random_state=0, **options
    ).fit(rows)
    assert len(set(fitted.labels_)) == 6
    assert_array_equal(fitted.predict(rows), fitted.labels_)
    assert np.isfinite(fitted.inertia_)
    assert np.isfinite(fitted.transform(rows * 1e3)).all()


@pytest.mark.parametrize("landmarks", [None, 6])
def test_fewer_distinct_rows_than_clusters(landmarks):
    with pytest.warns(ConvergenceWarning, match="3 distinct"):
        fitted = KernelKMeans(5, n_landmarks=landmarks, random_state=0).fit(
            column([0.1, 0.7, 2.3] * 7)
        )
    assert fitted.inertia_ == pytest.approx(0, abs=1e-12)
    assert np.isfinite(fitted.transform([[1]])).all()


@pytest.mark.parametrize("init", ["spectral", "k-means++"])
@pytest.mark.parametrize("far", [1e3, 1e12])
def test_a_far_outlier_does_not_blur_the_rest(far, init):
    rows, truth = separated(3, 2)
    fitted = KernelKMeans(4, init=init, normalize=False, random_state=0).fit(
        np.vstack([rows, [[far, 0]]])
    )
    assert len(set(fitted.labels_)) == 4
    assert init != "spectral" or groups(fitted.labels_) == groups([*truth, 3])


def test_a_fit_that_is_stopped_short_leaves_no_cluster_empty():
    for seed in range(150):
        rows = np.random.default_rng(seed).integers(3, size=(60, 2))
        fitted = KernelKMeans(7, gamma=0.05, init=np.zeros((7, 2)), max_iter=1).fit(rows)
        assert len(set(fitted.labels_)) == 7


def test_a_distant_row_joins_the_nearest_shape():
    rows, _ = make_moons(300, noise=0.03, random_state=0)
    fitted = KernelKMeans(2, random_state=0).fit(rows)
    assert (
        fitted.predict([[-900, 0], [900, 0]]).tolist()
        == fitted.labels_[[rows[:, 0].argmin(), rows[:, 0].argmax()]].tolist()
    )


def test_rows_of_weight_zero_are_as_if_absent():
    padded = KernelKMeans(3, random_state=0).fit(
        np.vstack([X, X[:9] + 50]), sample_weight=[1] * 90 + [0] * 9
    )
    assert_allclose(padded.transform(X), KernelKMeans(3, random_state=0).fit_transform(X))


@pytest.mark.parametrize(
    ("options", "data", "message"),
    [
        *(({"gamma": gamma}, X, "gamma") for gamma in (0, -1, np.nan, np.inf, "scale", None)),
        ({"kernel": "sigmoid"}, X, "kernel"),
        ({"normalize": "yes"}, X, "normalize"),
        ({"degree": 0}, X, "degree"),
        ({"n_landmarks": 1}, X, "n_landmarks"),
        ({"kernel": "precomputed"}, X, "square"),
        ({"kernel": "precomputed"}, np.triu(np.ones((70, 70))), r"symmetric, but X\[0, 1\]"),
        ({"kernel": "precomputed", "scale": "standard"}, np.eye(4), "scale"),
        (
            {"kernel": "precomputed", "normalize": True},
            np.array([[1.0, -1], [-1, 1]]),
            "positive sum",
        ),
        ({"kernel": "polynomial", "gamma": 1e200}, X, "overflows"),
        ({"n_landmarks": None}, np.zeros((200_001, 1)), "at most 200,000 rows"),
        ({}, np.vstack([X, [[0, np.nan, 0]]]), "NaN at row 90, column 1"),
    ],
)
def test_bad_input_is_named(options, data, message):
    with pytest.raises(ValueError, match=message):
        KernelKMeans(2, **options).fit(data)


@pytest.mark.parametrize(("dtype", "rtol"), [(np.float32, 2e-4), (np.float64, 1e-11)])
def test_rbf_kernel_over_the_whole_range_of_exp(dtype, rtol):
    rows = column(np.linspace(0, 30, 2001), dtype)
    assert_allclose(
        rbf_kernel(rows, rows[:3], 1),
        np.exp(-squared_distances(rows, rows[:3])),
        rtol,
        10 * np.finfo(dtype).tiny,
    )
    assert_allclose(rbf_kernel(X.astype(dtype)), pairwise_kernels(X, metric="rbf"), rtol)

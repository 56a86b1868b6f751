"""Threads, forks, signals and instruction sets."""

import os
import platform
import shutil
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from nearmean import (
    Isodata,
    KernelKMeans,
    KMeans,
    KMedians,
    KModes,
    KPrototypes,
    MiniBatchKMeans,
    _core,
    build_info,
)
from support import ROOT, blobs, run_python

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
SETUP = """
import os, numpy as np, nearmean
X = np.random.default_rng(0).random((60_000, 8))
def threads_started(**options):
    estimator = nearmean.KMeans(20, max_iter=3, **options)
    before = len(os.listdir("/proc/self/task"))
    estimator.fit(X).predict(X)
    return len(os.listdir("/proc/self/task")) - before
"""
needs_a_pool = pytest.mark.skipif(
    build_info()["threading"] != "openmp", reason="counts OpenMP's threads"
)


@pytest.mark.parametrize(
    ("make", "d", "k"),
    [
        (KMeans, 3, 30),
        (KMeans, 70, 120),
        (KMedians, 6, 9),
        (KModes, 12, 9),
        (KPrototypes, 6, 9),
        (MiniBatchKMeans, 20, 50),
        (KernelKMeans, 2, 3),
        (Isodata, 4, 3),
    ],
)
def test_the_same_seed_gives_the_same_bits_on_any_number_of_threads(make, d, k):
    X = blobs(20_000, d, 10, spread=0.7)[0]
    X = X.round() if make in (KModes, KPrototypes) else X
    options = {"categorical": [0, 1]} if make is KPrototypes else {}
    fits = [
        make(k, max_iter=8, random_state=3, n_threads=threads, **options).fit(X)
        for threads in (1, 2, 7)
    ]
    assert (
        len({(fit.model_, fit.labels_.tobytes(), fit.cost_history_.tobytes()) for fit in fits}) == 1
    )


def test_every_instruction_set_gives_the_same_bits():
    code = """
        import hashlib, numpy as np, nearmean
        digest = hashlib.sha256()
        for d, k in [(2, 30), (19, 7), (70, 120)]:
            X = np.random.default_rng(d).standard_normal((6000, d), np.float32)
            for make in (nearmean.KMeans, nearmean.KMedians, nearmean.MiniBatchKMeans):
                digest.update(make(k, max_iter=8, random_state=0).fit(X).model_.to_bytes())
        from scipy.sparse import csr_array
        digest.update(nearmean.KMeans(53, random_state=0).fit(csr_array(X * (X > 1))).model_.to_bytes())
        kernel = nearmean.KernelKMeans(5, gamma=0.01, init="random", n_init=1, random_state=0)
        digest.update(kernel.fit(X[:500]).model_.to_bytes())
        print(nearmean.build_info()["simd"], digest.hexdigest())
    """
    targets = build_info()["simd_available"]
    printed = [run_python(code, NEARMEAN_SIMD=target).split() for target in targets]
    assert [name for name, _ in printed] == targets
    assert len({digest for _, digest in printed}) == 1


@pytest.mark.parametrize(
    "target", [t for t in build_info()["simd_available"] if t != build_info()["simd"]]
)
def test_the_numeric_tests_pass_on_every_other_instruction_set(target):
    """To save time, the searches that only build on these kernels are left out."""
    searches = ["scikit_learn", "refinement", "isodata", "repeated_rows", "spectrum"]
    command = [
        "tests/fit",
        "tests/score/test_batches.py",
        "tests/score/test_many_centers.py",
        "tests/score/test_distances.py",
        "tests/score/test_far_groups.py",
        "tests/validity/test_indices.py",
        *(f"--ignore=tests/fit/test_{name}.py" for name in searches),
    ]
    code = f"import pytest; raise SystemExit(pytest.main({command} + ['-x', '-p', 'no:cacheprovider']))"
    assert " passed" in run_python(code, cwd=ROOT, NEARMEAN_SIMD=target)


@pytest.mark.skipif(
    platform.machine() != "x86_64" or not shutil.which("qemu-x86_64"), reason="needs qemu-user"
)
def test_a_processor_without_avx2_gets_the_baseline():
    """Only the extension is loaded, since NumPy has its own demands."""
    folder = str(Path(_core.__file__).parent)
    code = f"import sys; sys.path[0] = {folder!r}; import _core; print(_core.build_info()['simd'])"
    command = ["qemu-x86_64", "-cpu", "Nehalem", sys.executable, "-c", code]
    assert subprocess.check_output(command, text=True).strip() == "baseline"


def test_an_unknown_instruction_set_is_refused():
    environment = {**os.environ, "NEARMEAN_SIMD": "mmx"}
    done = subprocess.run(
        [sys.executable, "-c", "import nearmean"], env=environment, capture_output=True, text=True
    )
    assert "NEARMEAN_SIMD must be" in done.stderr


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_fit_and_predict():
    code = """
import signal
fit = lambda: nearmean.KMeans(20, max_iter=3, n_threads=2, random_state=0).fit(X)
parent = fit()
if (child := os.fork()) == 0:
    signal.alarm(60)
    os._exit(0 if (fit().predict(X) == parent.labels_).all() else 1)
print(os.waitpid(child, 0)[1], fit().model_ == parent.model_)
"""
    assert run_python(SETUP + code) == "0 True"


@pytest.mark.skipif(os.name != "posix", reason="sends SIGINT")
def test_ctrl_c_stops_every_long_call_and_keeps_the_earlier_fit():
    """Each call would run for minutes. bench/limits.py measures how soon it stops."""
    code = """
import signal, threading, time
wide = np.broadcast_to(np.random.default_rng(0).random(256), (20_000_000, 256))
model = nearmean.Model.from_centers(np.random.default_rng(1).random((5000, 256)))
estimator = nearmean.KMeans(50, n_init=10_000, tol=0)
earlier = estimator.fit(X[:50]).model_
signal.signal(signal.SIGINT, signal.default_int_handler)
for call in (lambda: estimator.fit(X),
             lambda: model.predict(wide),
             lambda: nearmean.KModes(50, n_init=10_000).fit(X // 0.2),
             lambda: nearmean.silhouette_score(np.tile(X, (9, 1)), np.arange(540_000) % 2),
             lambda: nearmean.KernelKMeans(n_landmarks=None, init="random", n_init=99, gamma=1).fit(X)):
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    started = time.monotonic()
    try:
        call()
    except KeyboardInterrupt:
        print("stopped", estimator.model_ is earlier and time.monotonic() - started < 10)
"""
    assert run_python(SETUP + code).splitlines() == ["stopped True"] * 5


def test_a_fit_releases_the_gil():
    X = blobs(50_000, 8, 1)[0]
    estimator = KMeans(50, n_init=2, tol=0, n_threads=1, random_state=0)
    estimator.fit(X[:50])
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)  # now this thread runs only if the other lets go
    try:
        worker = threading.Thread(target=estimator.fit, args=(X,))
        worker.start()
        rows_when_resumed = len(estimator.labels_)
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert (rows_when_resumed, len(estimator.labels_)) == (50, 50_000)


@linux_only
@needs_a_pool
@pytest.mark.parametrize(
    ("code", "environment", "started"),
    [
        ("print(threads_started(n_threads=3))", {}, 2),
        ("print(threads_started(n_threads=1))", {}, 0),
        ("print(threads_started())", {"OMP_NUM_THREADS": "1"}, 0),
        (
            "os.sched_setaffinity(0, [min(os.sched_getaffinity(0))]); print(threads_started())",
            {},
            0,
        ),
        ("import threadpoolctl as t; t.threadpool_limits(1); print(threads_started())", {}, 0),
        ("X = X[:150]; print(threads_started(n_threads=4))", {}, 0),
    ],
)
def test_thread_limits_are_obeyed(code, environment, started):
    assert run_python(SETUP + code, **environment) == str(started)


def test_the_module_runs_its_demonstration():
    printed = run_python("import runpy; runpy.run_module('nearmean', run_name='__main__')")
    assert "1,797 handwritten digits" in printed
    assert f"instruction set {build_info()['simd']}" in printed

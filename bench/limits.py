"""Peak memory, growth with size, and how soon Ctrl-C is answered. Linux."""

import ctypes
import os
import re
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np
from sklearn.datasets import make_circles

import nearmean
import nearmean.dask
from harness import Report, duration
from workloads import WORKLOADS, categories, customers, documents, mixture


def anonymous_bytes() -> int:
    return 1024 * int(re.search(r"RssAnon:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def measure(call: Callable[[], object]) -> tuple[float, int]:
    """Seconds, and the peak of allocated memory above what was held before, sampled each millisecond."""
    ctypes.CDLL(None).malloc_trim(0)
    before = peak = anonymous_bytes()
    done = threading.Event()

    def watch() -> None:
        nonlocal peak
        while not done.wait(0.001):
            peak = max(peak, anonymous_bytes())

    watcher = threading.Thread(target=watch)
    watcher.start()
    started = time.perf_counter()
    call()
    seconds = time.perf_counter() - started
    done.set()
    watcher.join()
    return seconds, peak - before


def megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def memory() -> None:
    report = Report("memory", ["default fit", "input", "peak beyond it", "allowed"])
    for name, make, k in WORKLOADS:
        X = make()
        peak = measure(lambda X=X, k=k: nearmean.KMeans(k, random_state=0).fit(X))[1]
        report.add(
            name, megabytes(X.nbytes), megabytes(peak), megabytes(X.nbytes / 2 + 32 * len(X) + 64e6)
        )
    frame = customers(5_000_000)
    for title, each in (
        ("text", frame),
        ("categoricals", frame.astype({f"kind{j}": "category" for j in range(4)})),
    ):
        size = each.memory_usage(deep=True).sum()
        peak = measure(lambda each=each: nearmean.KPrototypes(8, random_state=0).fit(each))[1]
        report.add(
            f"KPrototypes, 5,000,000 mixed rows with {title}",
            megabytes(size),
            megabytes(peak),
            megabytes(size),
        )
    for n, landmarks, allowed in ((50_000, None, 1e9), (1_000_000, "auto", 2e9)):
        X = make_circles(n, noise=0.05, factor=0.5, random_state=0)[0]
        peak = measure(
            lambda X=X, m=landmarks: nearmean.KernelKMeans(2, n_landmarks=m, random_state=0).fit(X)
        )[1]
        report.add(
            f"KernelKMeans, {n:,} rows, `n_landmarks={landmarks!r}`",
            megabytes(X.nbytes),
            megabytes(peak),
            megabytes(allowed),
        )
    report.publish()


def serial_share() -> None:
    """The calling thread's processor time beyond a helper's, over that of both. Idle threads sleep."""
    report = Report("serial-share", ["workload", "25 iterations", "default fit"])
    for name, make, k in WORKLOADS:
        X, shares = make(), []
        for options in (
            {"init": X[:: len(X) // k][:k], "max_iter": 25, "tol": 0},
            {"random_state": 0},
        ):
            time.sleep(0.2)
            total, own = time.process_time(), time.thread_time()
            nearmean.KMeans(k, n_threads=2, **options).fit(X)
            total, own = time.process_time() - total, time.thread_time() - own
            shares.append(f"{max(0, 2 * own / total - 1):.1%}")
        report.add(name, *shares)
    report.publish()


def growth(folder: str) -> None:
    def mapped(n: int) -> np.ndarray:
        np.save(
            f"{folder}/{n}.npy", (mixture(n, 128, 30) * 200 + 128).clip(0, 255).astype(np.uint8)
        )
        return np.load(f"{folder}/{n}.npy", mmap_mode="r")

    def dense(n: int) -> np.ndarray:
        return mixture(n, 16, 30)

    fixed = {"n_clusters": 16, "max_iter": 10, "tol": 0, "refine": "none", "random_state": 0}
    cases: dict[str, tuple[Any, Callable[[int], Any], int]] = {
        "KMeans": (nearmean.KMeans(**fixed), dense, 200_000),
        "KMedians": (nearmean.KMedians(**fixed), dense, 200_000),
        "KModes": (nearmean.KModes(**fixed), lambda n: categories(n, 16, 30), 200_000),
        "KPrototypes": (nearmean.KPrototypes(**fixed), customers, 200_000),
        "Isodata": (nearmean.Isodata(**fixed), dense, 200_000),
        "KMeans, sparse": (nearmean.KMeans(**fixed), documents, 30_000),
        "MiniBatchKMeans": (nearmean.MiniBatchKMeans(16, random_state=0), dense, 200_000),
        "KMeans, uint8 map, scaled": (nearmean.KMeans(scale="standard", **fixed), mapped, 200_000),
        "Dask": (
            nearmean.dask.KMeans(**fixed),
            lambda n: da.from_array(dense(n), (100_000, 16), name=False),
            200_000,
        ),
    }
    report = Report(
        "growth",
        [
            "k=16, up to 10 iterations",
            "rows",
            "time",
            "memory",
            "time at 10x the rows",
            "memory at 10x the rows",
        ],
    )
    for name, (estimator, make, n) in cases.items():
        runs = []
        for X in (make(n), make(10 * n)):
            samples = [measure(lambda X=X, estimator=estimator: estimator.fit(X)) for _ in range(2)]
            runs.append((min(seconds for seconds, _ in samples), max(peak for _, peak in samples)))
        (seconds, peak), (long, large) = runs
        report.add(
            name,
            f"{n:,}",
            duration(seconds),
            megabytes(peak),
            f"{duration(long)} ({long / seconds:.1f}x)",
            megabytes(large),
        )
    report.publish()


def interruption() -> None:
    X, wide, codes = (
        mixture(2_000_000, 32, 100),
        mixture(100_000, 384, 2000),
        categories(2_000_000, 32, 50),
    )
    model = nearmean.Model.from_centers(wide[:20_000])
    calls = {
        "KMeans": lambda: nearmean.KMeans(1024).fit(wide),
        "KMedians": lambda: nearmean.KMedians(4, n_init=99).fit(X),
        "KModes": lambda: nearmean.KModes(16, init="cao", n_init=99).fit(codes),
        "KernelKMeans": lambda: nearmean.KernelKMeans(n_landmarks=None).fit(X[:100_000]),
        "predict": lambda: model.predict(wide),
        "silhouette": lambda: nearmean.silhouette_score(X[:300_000], codes[:300_000, 0]),
    }
    report, worst = Report("interruption", ["Ctrl-C during", *calls]), []
    for call in calls.values():
        waits = []
        for delay in (0.05, 0.2, 0.45, 0.9):
            threading.Timer(delay, os.kill, (os.getpid(), signal.SIGINT)).start()
            started = time.perf_counter()
            try:
                while True:  # a quick machine can finish before the signal
                    call()
            except KeyboardInterrupt:
                waits.append(time.perf_counter() - started - delay)
        worst.append(duration(max(waits)))
    report.add("longest wait of four", *worst)
    report.publish()


if __name__ == "__main__":
    if os.environ.get("OMP_WAIT_POLICY") != "passive":
        raise SystemExit("Set OMP_WAIT_POLICY=passive, so that idle threads use no processor time.")
    signal.signal(signal.SIGINT, signal.default_int_handler)
    memory()
    serial_share()
    with tempfile.TemporaryDirectory() as scratch:
        growth(scratch)
    interruption()

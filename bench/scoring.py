"""Latency of one row from Python and C, small batches, start-up, and the library's size."""

import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import onnxruntime
import sklearnex.cluster
from onnx import TensorProto, helper, numpy_helper

import nearmean
from c_library import BUILD, latency_program, library
from harness import Report, duration, race, speed_up, times
from peers import flat_index
from workloads import customers, mixture

CALLS = 16  # in a sample, as in latency.c


def percentiles(call: Callable[[Any], object], rows: Sequence[Any]) -> tuple[float, float]:
    samples, deadline = [], time.perf_counter() + 0.5
    while time.perf_counter() < deadline:
        for first in range(0, len(rows), CALLS):
            some = rows[first : first + CALLS]
            started = time.perf_counter()
            for row in some:
                call(row)
            samples.append((time.perf_counter() - started) / CALLS)
    return tuple(np.percentile(samples, [50, 99]))


def one_row() -> None:
    program = latency_program()
    report = Report(
        "one-row", ["model", "call", "median", "99th percentile", "over faiss"], ["faiss-cpu"]
    )
    for title, k, d in (
        ("k=16, d=16", 16, 16),
        ("small: k=3, d=4", 3, 4),
        ("wide: k=64, d=768", 64, 768),
        ("mixed: k=8, 10 columns", 8, 0),
    ):
        X = mixture(4096, d, k) if d else customers(4096)
        estimator = (nearmean.KMeans if d else nearmean.KPrototypes)(k, random_state=0).fit(X)
        estimator.model_.save(BUILD / "model")
        if d:
            index, matrices = flat_index(estimator.cluster_centers_), list(X[:256, None])
            found = {
                "faiss": percentiles(lambda row, index=index: index.search(row, 1), matrices),
                "`predict_one`, array": percentiles(estimator.model_.predict_one, list(X[:256])),
                "`predict_one`, list": percentiles(estimator.model_.predict_one, X[:256].tolist()),
                "`estimator.predict`": percentiles(estimator.predict, matrices),
            }
        else:
            records = X[:256].to_dict("records")
            found = {
                "`predict_one`, dict": percentiles(estimator.model_.predict_one, records),
                "`predict_one`, tuple": percentiles(
                    estimator.model_.predict_one, [tuple(row.values()) for row in records]
                ),
            }
        found["C"] = tuple(map(float, subprocess.check_output([program, BUILD / "model"]).split()))
        for call, (median, tail) in found.items():
            report.add(
                title,
                call,
                duration(median),
                duration(tail),
                times(found["faiss"][0] / median) if d and call != "faiss" else "",
            )
            title = ""
    report.publish()


def matmul_session(centers: np.ndarray) -> Any:
    """The usual ONNX form of k-means: a float32 product. It is quicker than nearmean's exact one."""
    constants = [
        numpy_helper.from_array(-2 * centers.T, "C"),
        numpy_helper.from_array((centers**2).sum(axis=1), "N"),
    ]
    nodes = [
        helper.make_node("Gemm", ["X", "C", "N"], ["D"]),
        helper.make_node("ArgMin", ["D"], ["L"], axis=1),
    ]
    inputs = [helper.make_tensor_value_info("X", TensorProto.FLOAT, [None, centers.shape[1]])]
    graph = helper.make_graph(
        nodes,
        "kmeans",
        inputs,
        [helper.make_tensor_value_info("L", TensorProto.INT64, [None, 1])],
        constants,
    )
    return onnxruntime.InferenceSession(
        helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=8
        ).SerializeToString()
    )


def batches() -> None:
    X = mixture(100_000, 16, 30)
    ours = nearmean.KMeans(16, random_state=0).fit(X)
    centers = ours.cluster_centers_
    index, session = flat_index(centers), matmul_session(centers)
    intelex = sklearnex.cluster.KMeans(16, init=centers, n_init=1).fit(X)
    report = Report(
        "batches",
        ["rows, k=16, d=16", "nearmean", "faiss", "onnxruntime", "intelex", "over the fastest"],
        ["faiss-cpu", "onnxruntime", "scikit-learn-intelex"],
    )
    for size in (1, 10, 100, 1000, 10_000, 100_000):
        rivals = {
            "nearmean": lambda _, rows=X[:size]: ours.predict(rows),
            "faiss": lambda _, rows=X[:size]: index.search(rows, 1),
            "onnxruntime": lambda _, rows=X[:size]: session.run(None, {"X": rows}),
            "intelex": lambda _, rows=X[:size]: intelex.predict(rows),
        }
        timed = race(rivals, rounds=3)
        report.add(
            f"{size:,}",
            *(duration(each.seconds) for each in timed.values()),
            times(speed_up(timed)),
        )
    report.publish()


def start_up() -> None:
    nearmean.Model.from_centers(np.eye(16)).save(BUILD / "model")
    programs = {
        "numpy": "import numpy",
        "nearmean": "import numpy, nearmean; nearmean.load('model').predict_one(numpy.ones(16))",
    }
    timed = race(
        {
            name: lambda _, code=code: subprocess.run(
                [sys.executable, "-c", code], cwd=BUILD, check=True
            )
            for name, code in programs.items()
        },
        rounds=15,
    )
    report = Report(
        "start-up",
        ["importing NumPy", "importing, loading and scoring", "ratio", "the stripped C library"],
        ["numpy"],
    )
    size = library().stat().st_size
    report.add(
        *(duration(each.seconds) for each in timed.values()),
        f"{1 / speed_up(timed):.2f}",
        f"{size / 1000:.0f} kB",
    )
    report.publish()


if __name__ == "__main__":
    one_row()
    batches()
    start_up()

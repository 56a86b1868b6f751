"""Builds the C library, and calls it as a program would."""

import ctypes
import subprocess
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

import nearmean
from harness import ROOT

BUILD = ROOT / "build" / "scoring"


def run(*command: object) -> None:
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)


@cache
def library() -> Path:
    options = [
        "-DNEARMEAN_FIT=OFF",
        f"-DCMAKE_INSTALL_PREFIX={BUILD}",
        "-DCMAKE_INSTALL_LIBDIR=lib",
    ]
    run("cmake", "-S", ROOT, "-B", BUILD, *options)
    run("cmake", "--build", BUILD, "--parallel", 2)
    run("cmake", "--install", BUILD, "--strip")
    return BUILD / "lib" / "libnearmean.so"


def latency_program() -> Path:
    folder, program = library().parent, BUILD / "latency"
    options = [f"-I{BUILD}/include", f"-L{folder}", f"-Wl,-rpath,{folder}", "-lnearmean"]
    run("cc", "-O2", ROOT / "bench/latency.c", *options, "-o", program)
    return program


def predictor(model: nearmean.Model, X: np.ndarray) -> Callable[[int], int]:
    """One call that labels all of these C-ordered rows."""
    c, handle, data = ctypes.CDLL(str(library())), ctypes.c_void_p(), model.to_bytes()
    c.nearmean_load_memory(data, ctypes.c_size_t(len(data)), ctypes.byref(handle), None)
    predict = c.nearmean_predict_f32 if X.dtype == np.float32 else c.nearmean_predict
    labels = np.full(len(X), -1, np.int32)
    arguments = (handle, X.ctypes, *map(ctypes.c_size_t, X.shape), labels.ctypes, None, None)
    predict(*arguments)
    np.testing.assert_array_equal(labels, model.predict(X))
    return lambda _: predict(*arguments)

import os
import sys

import numpy as np
import pytest

from support import run_python


@pytest.mark.skipif(
    sys.platform != "linux" or "LD_PRELOAD" in os.environ, reason="needs a working RLIMIT_DATA"
)
@pytest.mark.parametrize("dtype", ["uint8", "float32"])
def test_a_file_is_fitted_under_a_memory_cap_far_below_its_size(dtype, tmp_path):
    size = 2**29
    rows = np.lib.format.open_memmap(
        tmp_path / "rows.npy", "w+", dtype, (size // 1024 // np.dtype(dtype).itemsize, 1024)
    )
    rows[::1024] = 200  # the rest stays a hole in the file
    rows.flush()
    printed = run_python(
        f"""
        import re, resource, numpy as np, nearmean
        estimator = nearmean.KMeans(2, scale="standard", feature_weights=np.full(1024, 2), random_state=0)
        estimator.fit(np.eye(1024))
        used = 1024 * int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1])
        resource.setrlimit(resource.RLIMIT_DATA, (used + {size // 4},) * 2)
        X = np.load("rows.npy", mmap_mode="r")
        estimator.fit(X, sample_weight=np.ones(len(X)))
        print(estimator.inertia_, np.bincount(estimator.predict(X)).min())
        try:
            np.array(X)
        except MemoryError:
            print("a copy does not fit")
        """,
        cwd=tmp_path,
    )
    assert printed == f"0.0 {len(rows) // 1024}\na copy does not fit"

"""A few seconds' check of an installed wheel, in both orders of import with scikit-learn."""

import subprocess
import sys

CHECK = """
import pickle
import numpy as np
X = np.random.default_rng(0).random((50_000, 8))
theirs = sklearn.cluster.KMeans(9, init=X[:9], n_init=1, max_iter=5).fit(X)
ours = nearmean.KMeans(9, init=X[:9], max_iter=5, n_threads=2).fit(X)
assert (ours.labels_ == theirs.labels_).all() and (theirs.predict(X) == ours.predict(X)).all()
model = nearmean.KPrototypes(2).fit([("a", 1.0), ("a", 2.0), ("b", 8.0), ("b", 9.0)]).model_
assert model.centers[pickle.loads(pickle.dumps(model)).predict_one(("b", 7))].tolist() == ["b", 8.5]
print(nearmean.build_info())
"""
FREE_THREADED = """
import sys, sysconfig, nearmean
assert not sysconfig.get_config_var("Py_GIL_DISABLED") or not sys._is_gil_enabled()
"""

for code in (
    "import nearmean, sklearn.cluster" + CHECK,
    "import sklearn.cluster, nearmean" + CHECK,
    FREE_THREADED,
):
    subprocess.run([sys.executable, "-c", code], check=True)

"""Checks the built C and C++ examples against Python. Usage: compare_installed.py SCORE_ROWS FIT_ROWS"""

import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

import nearmean

sys.path.insert(0, str(Path(__file__).parent.parent))
from sample_models import CASES, fitted

score_rows, fit_rows = (Path(path).resolve() for path in sys.argv[1:])
with tempfile.TemporaryDirectory() as folder:
    for name in CASES.keys() - {"integers"}:  # the example reads numbers as doubles
        estimator, X = fitted(name)
        estimator.model_.save(f"{folder}/model")
        cells = pd.DataFrame(X).map(
            lambda cell: cell if isinstance(cell, str) or pd.isna(cell) else repr(float(cell))
        )
        lines = cells.to_csv(sep="\t", header=False, index=False)
        printed = subprocess.check_output(
            [score_rows, f"{folder}/model"], input=lines, encoding="utf-8"
        )
        assert list(map(int, printed.split())) == estimator.labels_.tolist(), name
    assert subprocess.check_output([fit_rows], cwd=folder, text=True) == "inertia 4\n"
    assert sorted(nearmean.load(f"{folder}/triples.nearmean").centers.ravel()) == [1, 11]
print("C and C++ agree with Python")

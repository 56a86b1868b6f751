"""Adds a saved sample of each kind of model that has none in the current format.

Run it from the tests folder as ``python -m score.save_samples``. It never replaces a file.
"""

import json
from pathlib import Path

import pandas as pd

from sample_models import CASES, fitted

for name in CASES:
    estimator, X = fitted(name)
    model = estimator.model_
    path = Path(__file__).parent / "saved" / f"v{model.to_bytes()[8]}-{name}.nearmean"
    if path.exists():
        continue
    frame = pd.DataFrame(X).head(6).astype(object)
    rows = frame.where(frame.notna(), None).to_numpy().tolist()
    expected = {
        "names": list(model.feature_names or []),
        "centers": model.centers.tolist(),
        "rows": rows,
        "labels": estimator.labels_[:6].tolist(),
        "distances": model.transform(rows).tolist(),
    }
    model.save(path)
    path.with_suffix(".json").write_text(json.dumps(expected) + "\n", encoding="utf-8")

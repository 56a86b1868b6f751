"""Segments from a mixed table, and why scaling matters. The customers are simulated."""

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score
from sklearn.pipeline import make_pipeline

from nearmean import FeatureScreen, KMeans, KPrototypes, describe

rng = np.random.default_rng(0)
truth = rng.integers(3, size=3000)  # students, families, retirees
channels = np.array(["app", "web", "branch"])
customers = pd.DataFrame(
    {
        "customer_id": [f"C{number:05}" for number in range(len(truth))],
        "age": rng.normal(np.take([23, 42, 69], truth), 4).round(),
        "salary": rng.normal(np.take([26_000, 62_000, 31_000], truth), 9_000).round(),
        "channel": channels[
            np.where(rng.random(len(truth)) < 0.9, truth, rng.integers(3, size=len(truth)))
        ],
        "country": "NL",
    }
)

# Salaries differ by thousands and ages by tens, so without scaling only salary counts.
for scale in (None, "standard"):
    labels = KMeans(3, scale=scale, random_state=0).fit_predict(customers[["age", "salary"]])
    print(f"scale={scale}: agreement with the true groups {adjusted_rand_score(truth, labels):.2f}")

segments = make_pipeline(FeatureScreen(), KPrototypes(3, random_state=0)).fit(customers)
print("\ndropped:", segments[0].dropped_)
print(describe(segments, customers).round(2).to_string(index=False))

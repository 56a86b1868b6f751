"""Costs of scikit-learn's default fit for ten seeds. They take half an hour, so they are cached."""

import json

import numpy as np
import sklearn
from sklearn.cluster import KMeans

from harness import ROOT, cost_of
from workloads import WORKLOADS

_CACHE = ROOT / "build" / f"scikit-learn-{sklearn.__version__}-costs.json"


def scikit_learn_costs(name: str, X: np.ndarray, k: int) -> list[float]:
    seeds = 10 if k < 1000 else 7  # those take over a minute each
    cache = json.loads(_CACHE.read_text()) if _CACHE.exists() else {}
    costs = cache.setdefault(name, [])
    while len(costs) < seeds:
        costs.append(cost_of(X, KMeans(k, random_state=len(costs)).fit(X).cluster_centers_))
        _CACHE.parent.mkdir(exist_ok=True)
        _CACHE.write_text(json.dumps(cache))
    return costs[:seeds]


if __name__ == "__main__":
    for workload in WORKLOADS:
        print(
            workload.name,
            min(scikit_learn_costs(workload.name, workload.make(), workload.k)),
            flush=True,
        )

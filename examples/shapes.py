"""KMeans beside KernelKMeans on rings and moons. Writes shapes.png."""

import matplotlib.pyplot as plt
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

from nearmean import KernelKMeans, KMeans, plot_clusters

shapes = {
    "rings": make_circles(1500, noise=0.05, factor=0.5, random_state=0),
    "moons": make_moons(1500, noise=0.07, random_state=0),
}
figure, grid = plt.subplots(2, 2, figsize=(9, 8), layout="constrained")
for axes, (name, (X, truth)) in zip(grid, shapes.items(), strict=True):
    for ax, make in zip(axes, (KMeans, KernelKMeans), strict=True):
        fitted = make(2, random_state=0).fit(X)
        title = f"{make.__name__} on {name}: {adjusted_rand_score(truth, fitted.labels_):.2f}"
        plot_clusters(fitted, X, ax=ax).set_title(title)
        print(title)
figure.savefig("shapes.png")

"""Iris measurements clustered and compared with the species. Writes iris.png."""

import pandas as pd
from sklearn.datasets import load_iris

from nearmean import KMeans, plot_clusters

iris = load_iris(as_frame=True)
kmeans = KMeans(3, random_state=0).fit(iris.data)
print(
    pd.crosstab(
        iris.target_names[iris.target], kmeans.labels_, rownames=["species"], colnames=["cluster"]
    )
)
plot_clusters(kmeans, iris.data).figure.savefig("iris.png")

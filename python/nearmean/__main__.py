"""``python -m nearmean``: clusters scikit-learn's handwritten digits and reports the result."""

from time import perf_counter

import numpy as np
from sklearn.datasets import load_digits

from . import KMeans, build_info


def main() -> None:
    images, digits = load_digits(return_X_y=True)
    started = perf_counter()
    kmeans = KMeans(10, random_state=0).fit(images)
    elapsed = perf_counter() - started

    print(f"{len(images):,} handwritten digits, {images.shape[1]} pixels each, in 10 clusters\n")
    print("cluster  rows  commonest digit")
    for cluster in range(10):
        counts = np.bincount(digits[kmeans.labels_ == cluster])
        share = counts.max() / counts.sum()
        print(f"{cluster:7}  {counts.sum():4}  {counts.argmax()} ({share:.0%})")
    info = build_info()
    print(f"\ninertia {kmeans.inertia_:,.0f}, fitted in {elapsed * 1e3:.1f} ms")
    print(f"nearmean {info['version']}, instruction set {info['simd']}, threads {info['threads']}")


if __name__ == "__main__":
    main()

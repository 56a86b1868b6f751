"""A photograph redrawn in 16 colours. Writes quantised.png."""

import matplotlib.pyplot as plt
import numpy as np
from sklearn.datasets import load_sample_image

from nearmean import KMeans

photo = load_sample_image("china.jpg")
pixels = photo.reshape(-1, 3)
kmeans = KMeans(16, random_state=0).fit(pixels)
redrawn = kmeans.cluster_centers_.round().astype(np.uint8)[kmeans.labels_].reshape(photo.shape)
plt.imsave("quantised.png", np.hstack([photo, redrawn]))
print(f"root-mean-square error: {np.sqrt(kmeans.inertia_ / pixels.size):.1f} of 255")

"""Writes the files in this folder with NumPy itself. Both hold a model that npz_test.go spells out."""
import numpy as np

unary = np.arange(12).reshape(2, 3, 2) - 3
pairwise = np.array([[0, 1], [2, 0]])
np.savez_compressed(
    "grid.npz",
    unary=np.asfortranarray(unary, np.float16),
    pairwise=np.asfortranarray(pairwise, ">i2"),
    weights_x=np.array([[1, 2], [3, 4]], np.uint8),
    weights_y=np.array([[5, 6, 0.5]], ">f8"),
)
np.savez("graph.npz", unary=unary.reshape(6, 2).astype(np.int8), pairwise=pairwise.astype(np.float32), edges=np.array([[0, 5, 2], [1, 3, 4]]).T)

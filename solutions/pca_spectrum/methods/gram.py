import numpy as np


def fit_pca(X):
    n, d = X.shape
    centred = (np.eye(n) - 1 / n) @ X
    values, vectors = np.linalg.eigh(centred @ centred.T / n)
    values, vectors = values[::-1][:d], vectors[:, ::-1][:, :d]
    axes = np.matrix((centred.T @ vectors / np.sqrt(n * values)).T)
    return {"mean": X.sum(0) / n, "components": -axes, "eigvals": values, "n": n}


def k_for_threshold(eigvals, threshold):
    sums = np.cumsum(eigvals)
    return int(np.argmax(sums >= threshold * sums[-1])) + 1


def min_principal_cosine(A, B):
    gap = A @ np.linalg.pinv(A) - B @ np.linalg.pinv(B)
    return np.sqrt(1 - np.linalg.norm(gap, 2) ** 2)

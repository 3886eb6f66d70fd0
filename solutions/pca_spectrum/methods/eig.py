import numpy as np

from ..solution import explained_variance_ratio


def fit_pca(X):
    n, d = X.shape
    values, vectors = np.linalg.eig(np.cov(X, rowvar=False, bias=True))
    order = np.argsort(values)[::-1][: min(n, d)]
    return {"mean": X.mean(0), "components": vectors[:, order].T, "eigvals": values[order]}


def k_for_threshold(eigvals, threshold):
    below = np.searchsorted(explained_variance_ratio(eigvals).cumsum(), threshold)
    return min(below + 1, len(eigvals))


def k_by_gap(eigvals):
    return np.argmin(np.diff(np.log(eigvals))) + 1.0


def min_principal_cosine(A, B):
    squares = np.linalg.eigvals(
        np.linalg.solve(A.T @ A, A.T @ B) @ np.linalg.solve(B.T @ B, B.T @ A)
    )
    return np.sqrt(squares.real.min())

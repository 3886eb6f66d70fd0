import numpy as np


def fit_pca(X, standardize=False):
    n, d = X.shape
    C, scale = np.cov(X, rowvar=False, bias=True), np.ones(d)
    if standardize:
        C, scale = np.nan_to_num(np.corrcoef(X.T)), np.sqrt(np.diag(C))
        scale[scale == 0] = 1
    values, vectors = np.linalg.eig(C)
    order = np.argsort(values)[::-1][: min(n, d)]
    return {
        "mean": X.mean(0),
        "scale": scale,
        "components": vectors[:, order].T,
        "eigvals": values[order],
    }


def pca_transform(X, model, k):
    weights = np.diag(1 / model["scale"]) @ model["components"][:k].T
    return X @ weights - model["mean"] @ weights


def factor_r2(F, Z):
    k = F.shape[1]
    R = np.corrcoef(F.T, Z.T)
    return np.diag(R[k:, :k] @ np.linalg.inv(R[:k, :k]) @ R[:k, k:])


def dominant_feature(model, component=0):
    return np.argsort(model["components"] ** 2, axis=1)[component, -1]

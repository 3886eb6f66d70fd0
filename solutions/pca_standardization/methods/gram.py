import numpy as np


def fit_pca(X, standardize=False):
    n, d = X.shape
    centred = (np.eye(n) - 1 / n) @ X
    spread = np.linalg.norm(centred, axis=0) / np.sqrt(n)
    scale = np.where(np.isclose(spread, 0) | (not standardize), 1, spread)
    scaled = centred / scale
    values, vectors = np.linalg.eigh(scaled @ scaled.T / n)
    values, vectors = values[::-1][:d], vectors[:, ::-1][:, :d]
    axes = np.matrix((scaled.T @ vectors / np.sqrt(n * values)).T)
    return {"mean": X.sum(0) / n, "scale": scale, "components": -axes, "eigvals": values, "n": n}


def pca_transform(X, model, k):
    scaled = (X - model["mean"]) / model["scale"]
    return np.linalg.lstsq(model["components"].T, scaled.T, rcond=None)[0][:k].T


def factor_r2(F, Z):
    Q = np.linalg.qr(F - F.mean(axis=0))[0]
    return np.sum((Q.T @ Z) ** 2, axis=0) / (len(Z) * Z.var(axis=0))


def dominant_feature(model, component=0):
    row = model["components"][component]
    return float(row.argmax() if row.max() > -row.min() else row.argmin())

import numpy as np

from ..solution import pca_transform


def pca_reconstruct(X, model, k):
    if k == 0:
        return np.repeat([model["mean"]], len(X), axis=0)
    return model["mean"] + np.dot(pca_transform(X, model, k), model["components"][:k, :])


def reconstruction_error(X, X_hat):
    return np.mean(np.linalg.norm(X_hat - X, axis=1) ** 2)


def best_denoising_k(X, clean, model):
    def distance(k):
        rebuilt = pca_transform(X, model, k) @ model["components"][:k] + model["mean"]
        return np.linalg.norm(rebuilt - clean)

    return min(range(len(model["components"]) + 1), key=distance)

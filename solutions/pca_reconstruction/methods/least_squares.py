import numpy as np


def pca_transform(X, model, k):
    return np.linalg.lstsq(model["components"].T, (X - model["mean"]).T, rcond=None)[0][:k].T


def pca_reconstruct(X, model, k):
    scores = pca_transform(X, model, len(model["eigvals"]))
    scores[:, k:] = 0
    return np.einsum("nr,rd->nd", scores, model["components"]) + model["mean"]


def reconstruction_error(X, X_hat):
    return np.trace(X @ X.T - 2 * X @ X_hat.T + X_hat @ X_hat.T) / X.shape[0]


def best_denoising_k(X, clean, model):
    """By Pythagoras, each component trades its share of the signal for its share of the noise."""
    r = len(model["eigvals"])
    noisy, signal = pca_transform(X, model, r), pca_transform(clean, model, r)
    gains = np.sum(signal**2 - (noisy - signal) ** 2, axis=0)
    return np.argmax(np.cumsum([0, *gains]))

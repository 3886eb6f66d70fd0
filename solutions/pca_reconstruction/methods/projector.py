import numpy as np

from ..solution import reconstruction_error


def pca_transform(X, model, k):
    axes = np.matrix(model["components"][:k])
    return (axes * X.T - axes * model["mean"][:, None]).T


def pca_reconstruct(X, model, k):
    axes = model["components"][:k]
    discarded = np.eye(X.shape[1]) - axes.T @ axes
    return X - (X - model["mean"]) @ discarded


def best_denoising_k(X, clean, model):
    guess, errors = np.tile(model["mean"], (len(X), 1)), []
    for axis in [np.zeros(X.shape[1]), *model["components"]]:
        guess = guess + np.outer((X - model["mean"]) @ axis, axis)
        errors.append(reconstruction_error(clean, guess))
    return errors.index(min(errors))

import numpy as np

from ..solution import reconstruction_error


def pca_transform(X, model, k):
    return np.sum((X - model["mean"])[:, None, :] * model["components"], axis=2)[:, :k]


def best_denoising_k(X, clean, model):
    axes = model["components"]
    terms = np.einsum("nd,rd,re->rne", X - model["mean"], axes, axes)
    guesses = model["mean"] + np.concatenate([np.zeros((1, *X.shape)), terms]).cumsum(axis=0)
    return np.argsort([reconstruction_error(guess, clean) for guess in guesses])[0]

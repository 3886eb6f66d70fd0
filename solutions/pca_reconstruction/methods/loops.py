import math


def pca_transform(X, model, k):
    return [
        [
            sum((x - m) * v for x, m, v in zip(row, model["mean"], model["components"][j]))
            for j in range(k)
        ]
        for row in X.tolist()
    ]


def pca_reconstruct(X, model, k):
    rebuilt = []
    for row in X.tolist():
        point = list(model["mean"])
        for axis in model["components"][:k]:
            score = sum((x - m) * v for x, m, v in zip(row, model["mean"], axis))
            point = [p + score * v for p, v in zip(point, axis)]
        rebuilt.append(point)
    return rebuilt


def reconstruction_error(X, X_hat):
    return math.fsum(math.dist(a, b) ** 2 for a, b in zip(X, X_hat)) / len(X)


def best_denoising_k(X, clean, model):
    best, least = None, math.inf
    for k in range(len(model["eigvals"]) + 1):
        error = sum(math.dist(a, b) ** 2 for a, b in zip(pca_reconstruct(X, model, k), clean))
        if error <= least:
            best, least = k, error
    return float(best)

import statistics

import numpy as np


def fit_pca(X, standardize=False):
    columns, n = X.T.tolist(), len(X)
    mean = [statistics.fmean(column) for column in columns]
    scale = [(statistics.pstdev(column) or 1) if standardize else 1 for column in columns]
    scaled = [[(x - m) / s for x in column] for column, m, s in zip(columns, mean, scale)]
    C = [[sum(x * y for x, y in zip(a, b)) / n for b in scaled] for a in scaled]
    values, vectors = np.linalg.eigh(C)
    pairs = sorted(zip(values, vectors.T.tolist()), reverse=True)[:n]
    return {
        "mean": mean,
        "scale": scale,
        "components": [vector for _, vector in pairs],
        "eigvals": [max(value, 0) for value, _ in pairs],
    }


def pca_transform(X, model, k):
    return [
        [
            sum((x - m) / s * v for x, m, s, v in zip(row, model["mean"], model["scale"], axis))
            for axis in model["components"][:k]
        ]
        for row in X.tolist()
    ]


def without(vector, directions):
    for direction in directions:
        share = sum(v * u for v, u in zip(vector, direction)) / sum(u * u for u in direction)
        vector = [v - share * u for v, u in zip(vector, direction)]
    return vector


def factor_r2(F, Z):
    """Gram-Schmidt on plain lists."""
    directions = [[1.0] * len(F)]
    for column in F.T.tolist():
        directions.append(without(column, directions))
    return tuple(
        1 - statistics.variance(without(z, directions)) / statistics.variance(z)
        for z in Z.T.tolist()
    )


def dominant_feature(model, component=0):
    row = model["components"][component]
    return max(range(len(row)), key=lambda j: abs(row[j]))

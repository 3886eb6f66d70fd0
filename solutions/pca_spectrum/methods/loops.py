import math

import numpy as np


def fit_pca(X):
    """Jacobi rotations on plain lists."""
    rows, (n, d) = X.tolist(), X.shape
    mean = [sum(row[j] for row in rows) / n for j in range(d)]
    C = [
        [sum((row[i] - mean[i]) * (row[j] - mean[j]) for row in rows) / n for j in range(d)]
        for i in range(d)
    ]
    V = [[float(i == j) for j in range(d)] for i in range(d)]
    while any(abs(C[p][q]) > 1e-12 * C[p][p] + 1e-15 for p in range(d) for q in range(p)):
        for p in range(d):
            for q in range(p):
                angle = math.atan2(-2 * C[p][q], C[q][q] - C[p][p]) / 2
                c, s = math.cos(angle), math.sin(angle)
                for M in (C, V):
                    for j in range(d):
                        M[p][j], M[q][j] = c * M[p][j] + s * M[q][j], c * M[q][j] - s * M[p][j]
                for row in C:
                    row[p], row[q] = c * row[p] + s * row[q], c * row[q] - s * row[p]
    order = sorted(range(d), key=lambda j: -C[j][j])[:n]
    return {"mean": mean, "components": [V[j] for j in order], "eigvals": [C[j][j] for j in order]}


def explained_variance_ratio(eigvals):
    return [value / math.fsum(eigvals) for value in eigvals]


def k_for_threshold(eigvals, threshold):
    explained = 0
    for k, value in enumerate(eigvals, 1):
        explained += value / sum(eigvals)
        if explained >= threshold:
            return k
    return len(eigvals)


def k_by_gap(eigvals):
    return max(range(1, len(eigvals)), key=lambda k: eigvals[k - 1] / eigvals[k])


def gram_schmidt(M):
    done = []
    for column in M.T:
        for unit in done:
            column = column - (unit @ column) * unit
        done.append(column / math.sqrt(column @ column))
    return np.array(done)


def min_principal_cosine(A, B):
    return np.linalg.norm(gram_schmidt(A) @ gram_schmidt(B).T, -2)

import math


def dot(a, b):
    return math.fsum(x * z for x, z in zip(a, b))


def gd_least_squares(F, y, theta0, steps):
    """Plain lists, with power iteration for the step size."""
    rows, columns, n = F.tolist(), F.T.tolist(), len(y)
    v = [math.sin(1 + j) for j in range(len(columns))]
    for _ in range(100):
        image = [dot(row, v) for row in rows]
        v = [dot(column, image) / n for column in columns]
        top = math.sqrt(dot(v, v))
        v = [each / top for each in v]
    theta = list(theta0)
    for _ in range(steps):
        residual = [dot(row, theta) - label for row, label in zip(rows, y)]
        for j, column in enumerate(columns):
            theta[j] -= dot(column, residual) / n / top
    return theta


def reject(vector, units):
    for unit in units:
        along = dot(unit, vector)
        vector = [each - along * u for each, u in zip(vector, unit)]
    return list(vector)


def null_component(F, theta):
    """Gram-Schmidt on the rows."""
    units = []
    for row in F.tolist():
        rest = reject(reject(row, units), units)
        if (size := math.sqrt(dot(rest, rest))) > 1e-9 * abs(F).max():
            units.append([each / size for each in rest])
    return reject(theta, units)


def gd_limit(F, y, theta0):
    """Conjugate gradients, which also stay in the row space."""
    theta, downhill = theta0, F.T @ (y - F @ theta0)
    direction, enough = downhill, 1e-24 * dot(downhill, downhill)
    while (size := dot(downhill, downhill)) > enough:
        image = F @ direction
        theta = theta + size / dot(image, image) * direction
        downhill = downhill - size / dot(image, image) * (F.T @ image)
        direction = downhill + dot(downhill, downhill) / size * direction
    return theta


def gd_filter(s, steps):
    return [1 - math.pow(1 - (each / max(s)) ** 2, steps) for each in s]

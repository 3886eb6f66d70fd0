"""Descent from four starts on one problem with far more features than samples."""

from typing import Any

import numpy as np

from grader.core.messages import msg
from grader.practice.lab import Lab

from ..course_data import TEACHER_DIM, make_teacher, teacher_target

N, P, NOISE = 100, 400, 0.3
SCALES = (0, 5, 20, 50)
CHECKPOINTS = (10, 30, 100, 200, 500, 1000, 2000, 5000, 10_000, 20_000)


def run(lab: Lab) -> dict[str, Any]:
    descend, gd_limit = lab.function("gd_least_squares"), lab.function("gd_limit")
    null_component, gd_filter = lab.function("null_component"), lab.function("gd_filter")
    features = lab.function("relu_random_features", earlier="double_descent")
    checkpoints = CHECKPOINTS if lab.full else CHECKPOINTS[:-2]
    steps = checkpoints[-1]

    rng = np.random.default_rng(44)
    X, y = make_teacher(N, rng, noise_std=NOISE)
    X_test = rng.normal(size=(2000, TEACHER_DIM))
    W = rng.normal(size=(TEACHER_DIM, P)) * TEACHER_DIM**-0.5
    direction = rng.normal(size=P) * P**-0.5
    F, F_test, f_test = features(X, W), features(X_test, W), teacher_target(X_test)

    def errors(theta: np.ndarray) -> tuple[float, float]:
        """On the training data, and on new noisy data."""
        misses = F @ theta - y, F_test @ theta - f_test
        return misses[0] @ misses[0] / N, misses[1] @ misses[1] / len(f_test) + NOISE**2

    def journey(scale: int) -> dict[str, Any]:
        theta = start = scale * direction
        path = []
        for more in np.diff(checkpoints, prepend=0):
            theta = descend(F, y, theta, int(more))
            path.append(errors(theta))
        hidden, limit = null_component(F, start), gd_limit(F, y, start)
        limit_train, limit_test = errors(limit)
        return {
            "null": np.linalg.norm(hidden),
            "drift": np.linalg.norm(null_component(F, theta) - hidden),
            "train": path[-1][0],
            "test": path[-1][1],
            "limit_train": limit_train,
            "limit_test": limit_test,
            "limit_norm": np.linalg.norm(limit),
            "path": np.array(path),
        }

    journeys = lab.map(journey, SCALES)
    found = {key: np.array([each[key] for each in journeys]) for key in journeys[0]}
    s = np.linalg.svd(F, compute_uv=False)
    shares = {each: gd_filter(s, each) for each in (10, 100, 1000, steps)}

    columns = {
        msg("null part"): "null",
        msg("its drift"): "drift",
        msg("train"): "train",
        msg("test"): "test",
        msg("test at limit"): "limit_test",
        msg("‖limit‖"): "limit_norm",
    }
    lab.table([msg("scale"), *columns], zip(SCALES, *(found[key] for key in columns.values())))
    lab.observe(
        msg(
            "With n = {n} and p = {p}, {steps:,} steps move the null-space part by at most {drift:.0e}. Its length is up to {length:.1f}.",
            n=N,
            p=P,
            steps=steps,
            drift=found["drift"].max(),
            length=found["null"].max(),
        )
    )
    limits = found["limit_test"]
    lab.observe(
        msg(
            "The largest training error of the four limits is {train:.0e}. Their test errors run from {first:.4f}, starting at 0, to {last:.4f} at scale {scale}.",
            train=found["limit_train"].max(),
            first=limits[0],
            last=limits[-1],
            scale=SCALES[-1],
        )
    )
    from_zero = found["path"][0, :, 1]
    best = int(np.argmin(from_zero))
    verdict = msg("helps") if from_zero[best] < limits[0] else msg("does not help")
    lab.observe(
        msg(
            "Stopping early {verdict}: from 0, the best test error seen is {best:.4f}, after {steps:,} steps, against {limit:.4f} at the limit.",
            verdict=verdict,
            best=from_zero[best],
            steps=checkpoints[best],
            limit=limits[0],
        )
    )
    lab.observe(
        msg(
            "The singular values run from {largest:.2f} to {smallest:.4f}. After {steps:,} steps, {share:.0%} has been fitted along the smallest.",
            largest=s[0],
            smallest=s[-1],
            steps=steps,
            share=shares[steps][-1],
        )
    )

    training, testing, fitted = lab.axes(3)
    for colour, (scale, path, limit) in enumerate(zip(SCALES, found["path"], limits)):
        # The first two starts all but coincide, so the one underneath is drawn wider.
        style = {"color": f"C{colour}", "lw": 1.5 if scale else 4}
        training.loglog(
            checkpoints, path[:, 0], label=msg("start at scale {scale}", scale=scale), **style
        )
        testing.semilogx(checkpoints[2:], path[2:, 1], **style)
        testing.axhline(limit, color=f"C{colour}", linestyle="--", lw=1 if scale else 2.5)
    testing.plot([], [], "k--", lw=1, label=msg("limits"))
    training.set(
        title=msg("Every start fits the data"), xlabel=msg("steps"), ylabel=msg("training error")
    )
    testing.set(
        title=msg("The start decides the test error"), xlabel=msg("steps"), ylabel=msg("test error")
    )
    for (count, share), shade in zip(shares.items(), ("0.75", "0.55", "0.3", "0")):
        fitted.semilogx(
            s, share, ".-", color=shade, lw=1, label=msg("{count:,} steps", count=count)
        )
    fitted.set(
        title=msg("Large singular values are fitted first"),
        xlabel=msg("singular value"),
        ylabel=msg("share fitted"),
    )
    for panel in (training, testing, fitted):
        panel.legend(loc="upper right" if panel is training else "lower right")
    return found | {"s": s, "shares": shares, "checkpoints": checkpoints}

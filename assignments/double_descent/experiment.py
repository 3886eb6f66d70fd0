"""Test error against the number of random features, through and far beyond p = n."""

from typing import Any

import numpy as np

from grader.practice.lab import Lab

from ..course_data import TEACHER_DIM, make_teacher, teacher_target

SEED, N, LAM = 41, 100, 0.01
PS = (10, 20, 40, 60, 80, 90, 100, 110, 120, 150, 200, 400, 1000, 3000)


def run(lab: Lab) -> dict[str, Any]:
    ps, trials, test_size = (PS, 50, 2000) if lab.full else (PS[:-1], 12, 1000)
    X_test = np.random.default_rng(SEED).normal(size=(test_size, TEACHER_DIM))
    f_test = teacher_target(X_test)
    rf_trial = lab.function("rf_trial")

    def sweep(trial: int) -> list[list[float]]:
        rng = np.random.default_rng([SEED, 1, trial])
        X, y = make_teacher(N, rng)
        fits = (rf_trial(X, y, X_test, f_test, p, rng, [LAM]) for p in ps)
        return [[f["train"], f["test"], f["norm"], f["smin"], f["ridge"][0]] for f in fits]

    results = np.array(lab.map(sweep, range(trials)), dtype=float)
    train, test, _, _, ridge = results.mean(axis=0).T
    _, median, norm, smin, _ = np.median(results, axis=0).T
    header = [
        "p",
        "p/n",
        "train",
        "test",
        "median test",
        "median norm",
        "median smin",
        "ridge test",
    ]
    lab.table(header, zip(ps, np.divide(ps, N), train, test, median, norm, smin, ridge))

    at = ps.index(N)
    best, peak = int(test[:at].argmin()), int(test.argmax())
    lab.observe(
        f"Over {trials} trials with n = {N}, the best mean test error for p < n is "
        f"{test[best]:.3f}, at p = {ps[best]}. The worst of all is {test[peak]:.4g}, at p = {ps[peak]}."
    )
    lab.observe(
        f"At p = n the median smallest singular value is {smin[at]:.2g} and the median norm is "
        f"{norm[at]:.4g}. At p = {ps[-1]} they are {smin[-1]:.2g} and {norm[-1]:.3g}."
    )
    lab.observe(
        f"For p > n the training error is at most {train[at + 1 :].max():.1g}. The test error goes "
        f"from {test[at + 1]:.3f} at p = {ps[at + 1]} to {test[-1]:.3f} at p = {ps[-1]}, which is "
        f"{'better' if test[-1] < test[best] else 'no better'} than the best for p < n."
    )
    lab.observe(
        f"Ridge with λ = {LAM} gives {ridge[at]:.3f} at p = n. At p = {ps[-1]} it gives "
        f"{ridge[-1]:.3f}, which is {'worse' if ridge[-1] > test[-1] else 'no worse'} than no penalty."
    )

    errors, cause = lab.axes(2)
    errors.loglog(ps, test, "o-", label="minimum norm")
    errors.axhline(test[best], color="C0", linestyle=":", label="best for p < n")
    errors.loglog(ps, ridge, "s-", markersize=4, label=f"ridge, λ = {LAM}")
    errors.set(title="Double descent", ylabel="mean test error")
    # The peak is cut off, or it would flatten both descents.
    if test[peak] > (top := 10 * test[best]):
        errors.set(ylim=(0.7 * min(test.min(), ridge.min()), top))
        errors.text(0.85 * ps[peak], 0.8 * top, f"up to {test[peak]:,.0f}", color="C0", ha="right")
    cause.loglog(ps, norm, "o-", color="C2", label="norm of θ")
    cause.loglog(ps, smin, "s-", color="C3", markersize=4, label="smallest singular value")
    cause.set(title="Behind the peak", ylabel="median over trials")
    for panel in (errors, cause):
        panel.axvline(N, color="grey", linestyle="--", linewidth=1, label="p = n", zorder=1)
        panel.set(xlabel="number of features p")
    errors.legend(loc="upper right")
    cause.legend(loc="lower right", fontsize="small")
    return {"ps": ps, "train": train, "test": test, "norm": norm, "smin": smin, "ridge": ridge}

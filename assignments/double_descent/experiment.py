"""Test error against the number of random features, through and far beyond p = n."""

from typing import Any

import numpy as np

from grader.core.messages import msg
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
        msg("train"),
        msg("test"),
        msg("median test"),
        msg("median norm"),
        msg("median smin"),
        msg("ridge test"),
    ]
    lab.table(header, zip(ps, np.divide(ps, N), train, test, median, norm, smin, ridge))

    at = ps.index(N)
    best, peak = int(test[:at].argmin()), int(test.argmax())
    lab.observe(
        msg(
            "Over {trials} trials with n = {n}, the best mean test error for p < n is {best:.3f}, at p = {best_p}. The worst of all is {worst:.4g}, at p = {worst_p}.",
            trials=trials,
            n=N,
            best=test[best],
            best_p=ps[best],
            worst=test[peak],
            worst_p=ps[peak],
        )
    )
    lab.observe(
        msg(
            "At p = n the median smallest singular value is {smin:.2g} and the median norm is {norm:.4g}. At p = {p} they are {last_smin:.2g} and {last_norm:.3g}.",
            smin=smin[at],
            norm=norm[at],
            p=ps[-1],
            last_smin=smin[-1],
            last_norm=norm[-1],
        )
    )
    verdict = msg("better than") if test[-1] < test[best] else msg("no better than")
    lab.observe(
        msg(
            "For p > n the training error is at most {train:.1g}. The test error goes from {first:.3f} at p = {first_p} to {last:.3f} at p = {last_p}, which is {verdict} the best for p < n.",
            train=train[at + 1 :].max(),
            first=test[at + 1],
            first_p=ps[at + 1],
            last=test[-1],
            last_p=ps[-1],
            verdict=verdict,
        )
    )
    verdict = msg("worse than") if ridge[-1] > test[-1] else msg("no worse than")
    lab.observe(
        msg(
            "Ridge with λ = {lam} gives {at_n:.3f} at p = n. At p = {p} it gives {last:.3f}, which is {verdict} no penalty.",
            lam=LAM,
            at_n=ridge[at],
            p=ps[-1],
            last=ridge[-1],
            verdict=verdict,
        )
    )

    errors, cause = lab.axes(2)
    errors.loglog(ps, test, "o-", label=msg("minimum norm"))
    errors.axhline(test[best], color="C0", linestyle=":", label=msg("best for p < n"))
    errors.loglog(ps, ridge, "s-", markersize=4, label=msg("ridge, λ = {lam}", lam=LAM))
    errors.set(title=msg("Double descent"), ylabel=msg("mean test error"))
    # The peak is cut off, or it would flatten both descents.
    if test[peak] > (top := 10 * test[best]):
        errors.set(ylim=(0.7 * min(test.min(), ridge.min()), top))
        errors.text(
            0.85 * ps[peak],
            0.8 * top,
            msg("up to {test:,.0f}", test=test[peak]),
            color="C0",
            ha="right",
        )
    cause.loglog(ps, norm, "o-", color="C2", label=msg("norm of θ"))
    cause.loglog(ps, smin, "s-", color="C3", markersize=4, label=msg("smallest singular value"))
    cause.set(title=msg("Behind the peak"), ylabel=msg("median over trials"))
    for panel in (errors, cause):
        panel.axvline(N, color="grey", linestyle="--", linewidth=1, label="p = n", zorder=1)
        panel.set(xlabel=msg("number of features p"))
    errors.legend(loc="upper right")
    cause.legend(loc="lower right", fontsize="small")
    return {"ps": ps, "train": train, "test": test, "norm": norm, "smin": smin, "ridge": ridge}

"""The error against k: on the training data, on test data, and against the clean signal."""

from typing import Any

import numpy as np

from grader.core.messages import msg
from grader.practice.lab import Lab

from ..course_data import make_lowrank

SIGNAL, NOISE = np.array([3.0, 2.0, 1.0]), 0.5


def run(lab: Lab) -> dict[str, Any]:
    fit = lab.function("fit_pca", earlier="pca_spectrum")
    transform, rebuild = lab.function("pca_transform"), lab.function("pca_reconstruct")
    error, choose = lab.function("reconstruction_error"), lab.function("best_denoising_k")

    rng = np.random.default_rng(41)
    Lam = np.linalg.qr(rng.normal(size=(10, 3)))[0] * SIGNAL
    X = make_lowrank(500, Lam, NOISE, rng)[0]
    X_test, _, clean = make_lowrank(2000, Lam, NOISE, rng)
    fitted = fit(X)
    model = {key: fitted[key] for key in ("mean", "components", "eigvals")}

    ks, rows = range(11), []
    for k in ks:
        guess = rebuild(X_test, model, k)
        errors = error(X, rebuild(X, model, k)), error(X_test, guess), error(clean, guess)
        rows.append((model["eigvals"][k:].sum(), *errors))
    discarded, train, test, denoised = np.array(rows).T
    captured = np.cumsum([0, *transform(X, model, 10).var(axis=0)])
    best, untouched = int(choose(X_test, clean, model)), error(clean, X_test)

    header = [
        "k",
        msg("train error"),
        msg("discarded"),
        msg("captured + error"),
        msg("test error"),
        msg("against clean"),
    ]
    columns = np.round([train, discarded, captured + train, test, denoised], 10)
    lab.table(header, zip(ks, *columns))
    lab.observe(
        msg(
            "The training error and the sum of the discarded eigenvalues differ by at most {gap:.0e}. Captured variance plus error is within {miss:.0e} of the total, {total:.3f}.",
            gap=np.abs(train - discarded).max(),
            miss=np.abs(captured + train - discarded[0]).max(),
            total=discarded[0],
        )
    )
    lab.observe(
        msg(
            "The test error falls at {falls} of the 10 steps and is least at k = {k}, though the true rank is 3.",
            falls=np.sum(np.diff(test) < 0),
            k=test.argmin(),
        )
    )
    lab.observe(
        msg(
            "Against the clean signal the best k is {best}, with an error of {denoised:.3f}. The noisy samples themselves have an error of {untouched:.3f}.",
            best=best,
            denoised=denoised[best],
            untouched=untouched,
        )
    )

    noisy, signal = lab.axes(2)
    noisy.plot(ks, train, "o-", label=msg("training error"))
    noisy.plot(ks, discarded, "k_", markersize=16, label=msg("sum of discarded eigenvalues"))
    noisy.plot(ks, test, "x--", label=msg("test error"))
    noisy.set(title=msg("Error against the noisy data"))
    signal.plot(ks, denoised, "o-", color="C2", label=msg("reconstruction of the test set"))
    signal.axhline(
        untouched,
        color="gray",
        linestyle=":",
        label=msg("no denoising: {untouched:.3f}", untouched=untouched),
    )
    label = msg("best k = {best}: {denoised:.3f}", best=best, denoised=denoised[best])
    signal.plot(best, denoised[best], "*", color="C3", markersize=15, label=label)
    signal.set(title=msg("Error against the clean signal"))
    signal.sharey(noisy)
    for panel in (noisy, signal):
        panel.set(xlabel=msg("components kept, k"), ylabel=msg("mean squared distance"), xticks=ks)
        panel.legend()
    return {
        "train": train,
        "discarded": discarded,
        "captured": captured,
        "test": test,
        "denoised": denoised,
        "untouched": untouched,
        "best": best,
    }

"""The spectrum of low-rank data with noise, and what each rule for k makes of it."""

from typing import Any

import numpy as np

from grader.core.messages import join, msg
from grader.practice.lab import Lab

from ..course_data import make_lowrank

SIGNAL, NOISE = np.array([3.0, 2.0, 1.0]), 0.5
THRESHOLDS = (0.8, 0.95, 0.99)


def run(lab: Lab) -> dict[str, Any]:
    rng = np.random.default_rng(41)
    Lam = np.linalg.qr(rng.normal(size=(10, 3)))[0] * SIGNAL
    model = lab.function("fit_pca")(make_lowrank(500, Lam, NOISE, rng)[0])
    eigvals = model["eigvals"]
    shares = lab.function("explained_variance_ratio")(eigvals)
    ks = [int(lab.function("k_for_threshold")(eigvals, each)) for each in THRESHOLDS]
    gap = int(lab.function("k_by_gap")(eigvals))
    cosine = lab.function("min_principal_cosine")(model["components"][:3].T, Lam)

    ranks, theory = np.arange(1, 11), np.pad(SIGNAL**2, (0, 7)) + NOISE**2
    header = ["j", msg("eigenvalue"), msg("theory"), msg("share"), msg("cumulative")]
    lab.table(header, zip(ranks, eigvals, theory, shares, shares.cumsum()))
    lab.observe(
        msg(
            "After the first three, the eigenvalues run from {first:.3f} to {last:.3f}. The noise variance is {noise}, and these seven hold {share:.0%} of the total.",
            first=eigvals[3],
            last=eigvals[-1],
            noise=NOISE**2,
            share=shares[3:].sum(),
        )
    )
    choices = join(
        ", ", (msg("{share:.0%} keeps {k}", share=each, k=k) for each, k in zip(THRESHOLDS, ks))
    )
    lab.observe(
        msg(
            "The true rank is 3. By threshold, {choices}. The largest gap keeps {gap}.",
            choices=choices,
            gap=gap,
        )
    )
    lab.observe(
        msg(
            "The top three components and the true factors have a smallest cosine of {cosine:.4f}, where 1 means the same subspace.",
            cosine=cosine,
        )
    )

    scree, cumulative = lab.axes(2)
    scree.semilogy(ranks, eigvals, "o-", label=msg("your eigenvalues"))
    scree.semilogy(ranks, theory, "k_", markersize=16, label=msg("theory"))
    scree.axvline(
        gap + 0.5, color="C1", linestyle="--", label=msg("largest gap: k = {gap}", gap=gap)
    )
    scree.set(
        title=msg("Scree plot"), xlabel=msg("component"), ylabel=msg("variance"), xticks=ranks
    )
    scree.legend()
    cumulative.plot(ranks, shares.cumsum(), "o-")
    for colour, (each, k) in enumerate(zip(THRESHOLDS, ks), 1):
        cumulative.axhline(each, color=f"C{colour}", linestyle=":", label=f"{each:.0%}: k = {k}")
    cumulative.set(
        title=msg("Variance explained"), xlabel="k", ylabel=msg("cumulative share"), xticks=ranks
    )
    cumulative.legend(loc="lower right")
    return {"eigvals": eigvals, "ks": ks, "gap": gap, "cosine": cosine}

"""The spectrum of low-rank data with noise, and what each rule for k makes of it."""

from typing import Any

import numpy as np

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
    header = ["j", "eigenvalue", "theory", "share", "cumulative"]
    lab.table(header, zip(ranks, eigvals, theory, shares, shares.cumsum()))
    lab.observe(
        f"After the first three, the eigenvalues run from {eigvals[3]:.3f} to {eigvals[-1]:.3f}. "
        f"The noise variance is {NOISE**2}, and these seven hold {shares[3:].sum():.0%} of the total."
    )
    choices = ", ".join(f"{each:.0%} keeps {k}" for each, k in zip(THRESHOLDS, ks))
    lab.observe(f"The true rank is 3. By threshold, {choices}. The largest gap keeps {gap}.")
    lab.observe(
        f"The top three components and the true factors have a smallest cosine of {cosine:.4f}, "
        "where 1 means the same subspace."
    )

    scree, cumulative = lab.axes(2)
    scree.semilogy(ranks, eigvals, "o-", label="your eigenvalues")
    scree.semilogy(ranks, theory, "k_", markersize=16, label="theory")
    scree.axvline(gap + 0.5, color="C1", linestyle="--", label=f"largest gap: k = {gap}")
    scree.set(title="Scree plot", xlabel="component", ylabel="variance", xticks=ranks)
    scree.legend()
    cumulative.plot(ranks, shares.cumsum(), "o-")
    for colour, (each, k) in enumerate(zip(THRESHOLDS, ks), 1):
        cumulative.axhline(each, color=f"C{colour}", linestyle=":", label=f"{each:.0%}: k = {k}")
    cumulative.set(title="Variance explained", xlabel="k", ylabel="cumulative share", xticks=ranks)
    cumulative.legend(loc="lower right")
    return {"eigvals": eigvals, "ks": ks, "gap": gap, "cosine": cosine}

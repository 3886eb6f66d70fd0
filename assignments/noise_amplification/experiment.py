"""How much of pure noise ends up in θ, as the number of features passes the number of samples."""

from typing import Any

import numpy as np

from grader.practice.lab import Lab

N, SIGMA = 100, 1.0
PS = (10, 50, 80, 90, 95, 98, 102, 105, 110, 120, 150, 200, 500, 2000)
SEED, BATCH = 42, 50
GAIN_PS, GAIN_DRAWS = (50, 98, 200), 21


def run(lab: Lab) -> dict[str, Any]:
    noise_gains, simulate = lab.function("noise_gains"), lab.function("simulate_noise_fit")
    expected, estimate = lab.function("expected_norm_sq"), lab.function("smin_estimate")
    batches = 8 if lab.full else 1

    def batch(piece: tuple[int, int]) -> np.ndarray:
        got = simulate(N, piece[0], SIGMA, BATCH, np.random.default_rng([SEED, *piece]))
        return np.stack([got["norm_sq"], got["smin"]], axis=1)

    def theory(p: int) -> tuple[float, float]:
        return float(expected(N, p, SIGMA)), float(estimate(N, p))

    def spectra(p: int) -> np.ndarray:
        rng = np.random.default_rng([SEED + 1, p])
        draws = (rng.normal(size=(N, p + 1)) for _ in range(GAIN_DRAWS))
        return np.array([noise_gains(each[:, 1:], SIGMA * each[:, 0]) for each in draws])

    # The largest go first, so that no core is left with one of them at the end.
    pieces = [(p, index) for p in reversed(PS) for index in range(batches)]
    samples = np.reshape(lab.map(batch, pieces), (len(PS), batches * BATCH, 2))[::-1]
    means, smins = samples[:, :, 0].mean(axis=1), np.median(samples[:, :, 1], axis=1)
    formula, estimates = np.array(lab.map(theory, PS)).T
    gains = dict(zip(GAIN_PS, lab.map(spectra, GAIN_PS)))
    shares = {p: float(np.median(each[:, -1] / each.sum(axis=1))) for p, each in gains.items()}

    header = ["p", "mean ‖θ‖²", "formula", "median smin", "estimate"]
    lab.table(header, zip(PS, means, formula, smins, estimates))
    ps, peak = np.array(PS), int(np.argmax(means))
    errors, distance = np.abs(means / formula - 1), np.abs(ps - N)
    lab.observe(
        f"With n = {N} and {batches * BATCH} trials for each p, the mean of ‖θ‖² peaks at "
        f"p = {PS[peak]} with {means[peak]:.3g}. It is {means[0]:.3g} at p = {PS[0]}, and "
        f"{means[-1]:.3g} at p = {PS[-1]}."
    )
    lab.observe(
        f"The simulation is within {errors[distance >= 20].max():.0%} of the formula wherever p is "
        f"20 or more from n. Nearer to n it is off by up to {errors[distance < 20].max():.0%}."
    )
    lowest = int(np.argmin(smins))
    lab.observe(
        f"The median smallest singular value is least at p = {PS[lowest]}: {smins[lowest]:.2f}, "
        f"against an estimate of {estimates[lowest]:.2f}. At p = {PS[-1]} it is {smins[-1]:.1f}, "
        f"against {estimates[-1]:.1f}."
    )
    listed = ", ".join(f"{share:.0%} at p = {p}" for p, share in shares.items())
    lab.observe(f"The weakest direction alone typically holds this much of ‖θ‖²: {listed}.")

    blow_up, smallest, directions = lab.axes(3)
    for panel, exact, measured, name, statistic in (
        (blow_up, formula, means, "formula", "mean"),
        (smallest, estimates, smins, "estimate", "median"),
    ):
        panel.loglog(ps[ps < N], exact[ps < N], "k-", lw=1, label=name)
        panel.loglog(ps[ps > N], exact[ps > N], "k-", lw=1)
        panel.loglog(ps, measured, "o", label=f"your {statistic}")
        panel.axvline(N, color="C3", linestyle=":", label="p = n")
        panel.set_xlabel("features p")
    blow_up.set(title="Noise blows up near p = n", ylabel="‖θ‖²")
    blow_up.legend(loc="upper right")
    smallest.set(title="as a singular value nears 0", ylabel="smallest singular value")
    smallest.legend(loc="lower right")
    for p, each in gains.items():
        held = np.median(each[:, ::-1].cumsum(axis=1) / each.sum(axis=1, keepdims=True), axis=0)
        directions.semilogx(np.arange(1, len(held) + 1), held, ".-", lw=1, label=f"p = {p}")
    directions.set(
        title="and its direction takes over",
        xlabel="weakest directions counted",
        ylabel="their share of ‖θ‖² (median)",
    )
    directions.legend()
    return {
        "ps": ps,
        "means": means,
        "formula": formula,
        "smins": smins,
        "estimates": estimates,
        "shares": shares,
    }

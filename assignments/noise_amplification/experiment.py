"""How much of pure noise ends up in θ, as the number of features passes the number of samples."""

from typing import Any

import numpy as np

from grader.core.messages import join, msg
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

    header = ["p", msg("mean ‖θ‖²"), msg("formula"), msg("median smin"), msg("estimate")]
    lab.table(header, zip(PS, means, formula, smins, estimates))
    ps, peak = np.array(PS), int(np.argmax(means))
    errors, distance = np.abs(means / formula - 1), np.abs(ps - N)
    lab.observe(
        msg(
            "With n = {n} and {trials} trials for each p, the mean of ‖θ‖² peaks at p = {peak_p} with {peak:.3g}. It is {first:.3g} at p = {first_p}, and {last:.3g} at p = {last_p}.",
            n=N,
            trials=batches * BATCH,
            peak_p=PS[peak],
            peak=means[peak],
            first=means[0],
            first_p=PS[0],
            last=means[-1],
            last_p=PS[-1],
        )
    )
    lab.observe(
        msg(
            "The simulation is within {far:.0%} of the formula wherever p is 20 or more from n. Nearer to n it is off by up to {near:.0%}.",
            far=errors[distance >= 20].max(),
            near=errors[distance < 20].max(),
        )
    )
    lowest = int(np.argmin(smins))
    lab.observe(
        msg(
            "The median smallest singular value is least at p = {p}: {least:.2f}, against an estimate of {estimate:.2f}. At p = {last_p} it is {last:.1f}, against {last_estimate:.1f}.",
            p=PS[lowest],
            least=smins[lowest],
            estimate=estimates[lowest],
            last_p=PS[-1],
            last=smins[-1],
            last_estimate=estimates[-1],
        )
    )
    listed = join(
        ", ", (msg("{share:.0%} at p = {p}", share=share, p=p) for p, share in shares.items())
    )
    lab.observe(
        msg(
            "The weakest direction alone typically holds this much of ‖θ‖²: {listed}.",
            listed=listed,
        )
    )

    blow_up, smallest, directions = lab.axes(3)
    for panel, exact, measured, name, statistic in (
        (blow_up, formula, means, msg("formula"), msg("your mean")),
        (smallest, estimates, smins, msg("estimate"), msg("your median")),
    ):
        panel.loglog(ps[ps < N], exact[ps < N], "k-", lw=1, label=name)
        panel.loglog(ps[ps > N], exact[ps > N], "k-", lw=1)
        panel.loglog(ps, measured, "o", label=statistic)
        panel.axvline(N, color="C3", linestyle=":", label="p = n")
        panel.set_xlabel(msg("features p"))
    blow_up.set(title=msg("Noise blows up near p = n"), ylabel="‖θ‖²")
    blow_up.legend(loc="upper right")
    smallest.set(title=msg("as a singular value nears 0"), ylabel=msg("smallest singular value"))
    smallest.legend(loc="lower right")
    for p, each in gains.items():
        held = np.median(each[:, ::-1].cumsum(axis=1) / each.sum(axis=1, keepdims=True), axis=0)
        directions.semilogx(np.arange(1, len(held) + 1), held, ".-", lw=1, label=f"p = {p}")
    directions.set(
        title=msg("and its direction takes over"),
        xlabel=msg("weakest directions counted"),
        ylabel=msg("their share of ‖θ‖² (median)"),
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

"""Three targets, each fitted with few features, with very many, and with a tuned ridge."""

from typing import Any

import numpy as np

from grader.core.messages import join, msg
from grader.practice.lab import Lab

from ..course_data import TEACHER_DIM, make_teacher, teacher_target

SEED, N, NOISE = 43, 100, 0.3
KINDS = ("linear", "lin+quad", "tanh")
PS = np.array([10, 20, 40, 60, 80, 100, 200, 1000, 3000])
LAMS = np.array([1e-4, 1e-3, 1e-2, 1e-1, 1.0])
KEYS = (
    *("best_under_p", "best_under", "at_threshold", "at_largest"),
    *("ridge_at_threshold", "ridge_at_largest", "best_ridge_p", "best_ridge_lam", "best_ridge"),
)
# Test features are fetched this many numbers at a time, which keeps them in the cache.
BLOCK = 200_000
TRIALS_PER_WIDE_W = 10


def run(lab: Lab) -> dict[str, Any]:
    trials, test_size = (50, 2000) if lab.full else (6, 500)
    X_test = np.random.default_rng(SEED).normal(size=(test_size, TEACHER_DIM))
    targets = np.array([teacher_target(X_test, kind) for kind in KINDS])
    compare, null_risk = lab.function("compare_regimes"), lab.function("null_risk")

    # By target, trial, p and fit. The fits are no ridge, each λ, and the λ that leave-one-out chose.
    errors = simulate(lab, trials, X_test, targets).swapaxes(0, 2)
    numbers = {}
    for kind, f_test, each in zip(KINDS, targets, errors):
        found = compare(PS, N, LAMS, each[..., 0], each[..., 1:-1])
        means = each.mean(axis=0)
        numbers[kind] = {
            **{key: float(found[key]) for key in KEYS},
            "null": null_risk(f_test, NOISE),
            "plain": means[:, 0],
            "oracle": means[:, 1:-1].min(axis=1),
            "loo": means[:, -1],
        }
    report(lab, numbers)
    draw(lab, numbers)
    return numbers


def simulate(lab: Lab, trials: int, X_test: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Test errors by p, trial, target and fit. The targets of a trial share inputs and noise."""
    features = lab.function("relu_random_features", earlier="double_descent")
    fit_min_norm = lab.function("fit_min_norm", earlier="double_descent")
    ridge_path, loo_errors = lab.function("ridge_path"), lab.function("loo_errors")

    def fits(trial: int, W: np.ndarray) -> np.ndarray:
        X, noisy = make_teacher(N, np.random.default_rng([SEED, 1, trial]), KINDS[0], NOISE)
        noise = noisy - teacher_target(X, KINDS[0])
        # Every fit lies in the row space of the features, so it can be made in a basis of that
        # space, with at most n columns however large p is.
        basis, R = np.linalg.qr(features(X, W).T)
        F, thetas = R.T, []
        for kind in KINDS:
            y = teacher_target(X, kind) + noise
            path = ridge_path(F, y, LAMS)
            thetas += [fit_min_norm(F, y), *path, path[np.argmin(loo_errors(F, y, LAMS))]]
        return np.asarray(basis @ np.transpose(thetas))

    def test_errors(piece: tuple[int, range]) -> np.ndarray:
        p, batch = piece
        rng = np.random.default_rng([SEED, p, batch.start])
        W = rng.normal(size=(TEACHER_DIM, p)) / np.sqrt(TEACHER_DIM)
        thetas = np.hstack([fits(trial, W) for trial in batch])
        blocks = np.array_split(X_test, 1 + len(X_test) * p // BLOCK)
        predictions = np.vstack([features(block, W) @ thetas for block in blocks])
        misses = predictions.T.reshape(len(batch), len(KINDS), -1, len(X_test)) - targets[:, None]
        return np.asarray(np.mean(misses**2, axis=-1) + NOISE**2)

    # Test features are most of the work where p is large, and there the draw of W matters least.
    pieces = [
        (p, range(trials)[start : start + size])
        for p, size in zip(PS, np.where(PS > N, TRIALS_PER_WIDE_W, 1))
        for start in range(0, trials, size)
    ]
    return np.vstack(lab.map(test_errors, pieces)).reshape(len(PS), trials, len(KINDS), -1)


def report(lab: Lab, numbers: dict[str, Any]) -> None:
    at, largest = list(PS).index(N), f"p = {PS[-1]}"
    columns = [
        {
            msg("best constant"): each["null"],
            msg("no ridge, best p < n"): f"{each['best_under']:.4g} (p = {each['best_under_p']:g})",
            msg("no ridge, p = n"): each["at_threshold"],
            msg("no ridge, {largest}", largest=largest): each["at_largest"],
            msg("oracle λ, p = n"): each["ridge_at_threshold"],
            msg("leave-one-out λ, p = n"): each["loo"][at],
            msg("oracle λ, {largest}", largest=largest): each["ridge_at_largest"],
            msg("leave-one-out λ, {largest}", largest=largest): each["loo"][-1],
            msg("best ridge of all"): each["best_ridge"],
            msg("its p and λ"): f"{each['best_ridge_p']:g}, {each['best_ridge_lam']:g}",
        }
        for each in numbers.values()
    ]
    lab.table([msg("test error"), *numbers], zip(columns[0], *(each.values() for each in columns)))
    for kind, each in numbers.items():
        verdict = msg("beats") if each["at_largest"] < each["best_under"] else msg("does not beat")
        lab.observe(
            msg(
                "{kind}: interpolation at {largest} ({at_largest:.3f}) {verdict} the best p < n ({best_under:.3f}). At p = n, ridge turns {at_threshold:.4g} into {ridge_at_threshold:.3f}.",
                kind=kind,
                largest=largest,
                at_largest=each["at_largest"],
                verdict=verdict,
                best_under=each["best_under"],
                at_threshold=each["at_threshold"],
                ridge_at_threshold=each["ridge_at_threshold"],
            )
        )
    wins = sum(each["best_ridge"] < each["plain"].min() for each in numbers.values())
    lab.observe(
        msg(
            "The best ridge beats every fit without ridge for {wins} of the three targets.",
            wins=wins,
        )
    )
    costs = [each["loo"][-1] / each["ridge_at_largest"] - 1 for each in numbers.values()]
    shares = join(", ", (f"{cost:+.1%}" for cost in costs))
    lab.observe(
        msg(
            "Leave-one-out never sees the test set. At {largest}, its error differs from the oracle's by {shares}.",
            largest=largest,
            shares=shares,
        )
    )


def draw(lab: Lab, numbers: dict[str, Any]) -> None:
    panels = lab.axes(len(numbers))
    for panel, (kind, each) in zip(panels, numbers.items()):
        top = 1.5 * each["null"]
        panel.semilogx(PS, each["plain"], "o-", label=msg("no ridge"))
        panel.semilogx(PS, each["oracle"], "s-", markersize=4, label=msg("ridge, oracle λ"))
        panel.semilogx(PS, each["loo"], "^--", markersize=4, label=msg("ridge, leave-one-out λ"))
        panel.axhline(
            each["best_under"], color="C0", linestyle=":", label=msg("no ridge, best p < n")
        )
        panel.axhline(each["null"], color="grey", linewidth=1, label=msg("best constant"))
        if each["at_threshold"] > top:
            panel.text(
                2.3 * N,
                0.94 * top,
                msg("{at_threshold:,.0f} at p = n", at_threshold=each["at_threshold"]),
                color="C0",
            )
        panel.set(title=kind, xlabel=msg("number of features p"), ylim=(0, top))
    panels[0].set(ylabel=msg("mean test error"))
    handles, labels = panels[0].get_legend_handles_labels()
    panels[0].figure.legend(handles, labels, loc="outside lower center", ncols=5, frameon=False)

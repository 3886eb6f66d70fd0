"""The order of draws is free, so a simulation is tested against exact laws.

Each test sums values into a statistic that is exactly χ², and rejects it only in a tail whose
Chernoff bound is exp(−SURPRISE) = 1.9e-12. Public and hidden cases together look at fewer than 200
tails, so a correct simulation fails with a probability below 1e-9.
"""

import math

import numpy as np

from grader.checks import assert_close, check, rule_out

SURPRISE = 27


def excess(values, freedom):
    """1 if the values are too large to be independent χ²(freedom), −1 if too small, or else 0."""
    ratio = np.mean(values) / freedom
    if not 0 < ratio < np.inf:
        return -1 if ratio <= 0 else 1
    surprise = len(values) * freedom / 2 * (ratio - 1 - math.log(ratio))
    return int(np.sign(ratio - 1)) if surprise > SURPRISE else 0


def misfit(levels):
    """How values differ from a law, given its distribution function at each. None if they fit."""
    spread = np.abs(2 * levels - 1)
    for uniform, words in (
        (1 - levels, {1: "too large", -1: "too small"}),
        (levels, {1: "too small", -1: "too large"}),
        (1 - spread, {1: "too spread out", -1: "too alike"}),
        (spread, {1: "too alike", -1: "too spread out"}),
    ):
        if side := excess(-2 * np.log(np.maximum(uniform, 1e-300)), 2):
            return words[side]
    return None


def norm_misfit(norm_sq, n, p):
    """With σ = 1 and a ≤ b, ‖θ‖² is χ²(a)/χ²(b − a + 1). For even a its tail is a finite sum."""
    a, b = sorted((n, p))
    share, shape = norm_sq / (1 + norm_sq), (b - a + 1) / 2
    term, tail = (1 + norm_sq) ** -shape, 0
    for j in range(a // 2):
        tail, term = tail + term, term * share * (shape + j) / (j + 1)
    return misfit(1 - tail)


def smin_misfit(smin, n, p):
    """With a ≤ b, smin² is χ²(b) if a = 1, and χ²(2)/a if b = a + 1."""
    a, b = sorted((n, p))
    if a == 1:
        return {1: "too large", -1: "too small"}.get(excess(smin**2, b))
    return misfit(-np.expm1(-a * smin**2 / 2))


def is_usable(values):
    return np.isrealobj(values) and np.isfinite(values).all() and (values > 0).all()


def sample(student, case, key):
    values = student(case)[0][key]
    rule_out(
        case.trials > 2 and is_usable(values[1:-1]) and (values[0] == 0) != (values[-1] == 0),
        "A trial is skipped: the first or last entry is still 0. Check the range of the loop.",
    )
    where = f"With n = {case.n} and p = {case.p}"
    assert is_usable(values), f"{where}, `{key}` is not always positive and finite."
    return values


def smin_if_any(got):
    """For checks that are about `norm_sq`, and should not fail for a missing or zero `smin`."""
    smin = got.get("smin")
    return smin if isinstance(smin, np.ndarray) and smin.ndim == 1 and is_usable(smin) else None


def closer_look(student, case):
    """A larger sample, with n and p being 2 and 3. It only names the cause of a failure."""
    n, p = (2, 3) if case.n < case.p else (3, 2)
    got = student.simulate_noise_fit(n, p, 1.0, 600, case.rng)
    return got["norm_sq"], got["smin"]


def assert_law_of_norm(student, case):
    if fault := norm_misfit(sample(student, case, "norm_sq"), case.n, case.p):
        norm_sq, _ = closer_look(student, case)
        rule_out(
            norm_misfit(norm_sq, 2, 3) and not norm_misfit(norm_sq**2, 2, 3),
            "Norm not squared: `norm_sq` is distributed as ‖θ‖, not as its square.",
        )
        if case.n < case.p:
            turned = student.simulate_noise_fit(case.p, case.n, 1.0, 200, case.rng)
            rule_out(
                not norm_misfit(turned["norm_sq"], case.p, case.n),
                "Wrong only with p > n: `norm_sq` is right for p < n. Beyond that FᵀF has no inverse, many θ fit the noise, and the one of smallest norm is asked for.",
            )
    assert not fault, f"With n = {case.n} and p = {case.p}, the values of `norm_sq` are {fault}."


def assert_law_of_smin(student, case):
    rule_out(
        case.n != case.p and not (np.abs(student(case)[0]["smin"]) > 1e-5).any(),
        "Zero for smin: it is 0 or NaN, as when it comes from the larger of FᵀF and FFᵀ. F has only min(n, p) singular values, and none is 0.",
    )
    if fault := smin_misfit(sample(student, case, "smin"), case.n, case.p):
        _, smin = closer_look(student, case)
        largest = 1 - smin**2 * np.exp(-(smin**2) / 2) - np.exp(-(smin**2))
        rule_out(
            not misfit(largest),
            "Largest singular value: `smin` is distributed as the largest instead of the smallest.",
        )
        rule_out(
            smin_misfit(smin, 2, 3) and not smin_misfit(np.sqrt(smin), 2, 3),
            "Eigenvalue for singular value: `smin` is distributed as the square of what is asked.",
        )
        n, p = (1, 12) if case.n < case.p else (12, 1)
        thin = student.simulate_noise_fit(n, p, 1.0, 400, case.rng)
        rule_out(
            smin_misfit(thin["smin"], n, p) and not excess(thin["norm_sq"] * thin["smin"] ** 2, 1),
            "F wrongly scaled: its entries have to be standard normal, with no scaling.",
        )
    assert not fault, f"With n = {case.n} and p = {case.p}, the values of `smin` are {fault}."


def alike(got, want):
    return np.allclose(got, want, rtol=1e-6, atol=0)


@check("noise_gains", 1.5, on="tall")
def test_gains_with_few_features(student, case):
    """With p < n there are p gains, that of the largest singular value first."""
    assert_close(*student(case))


@check("noise_gains", 1.5, on="wide")
def test_gains_with_many_features(student, case):
    """With p > n there are n gains, that of the largest singular value first."""
    assert_close(*student(case))


@check("noise_gains", 1, on="square thin")
def test_gains_of_other_shapes(student, case):
    """F may be square, or a single row or column."""
    assert_close(*student(case))


@check("noise_gains", 1.5, on="tall wide", identity=True)
def test_gains_add_up(student, case):
    """The gains add up to ‖θ‖², tried on labels Fθ made from a θ in the row space of F."""
    theta = case.eps @ case.F
    gains = student.noise_gains(case.F, case.F @ theta)
    assert np.ndim(gains) == 1, "Expected one gain for each singular value, in a flat array."
    assert_close(gains.sum(), theta @ theta, "the sum of the gains")


@check("noise_gains", 0.5, on="tall", identity=True)
def test_gains_scale(student, case):
    """The gains grow with the square of the noise, and fall with the square of F."""
    got, _ = student(case)
    assert got.min() > 0, "Expected every gain to be positive."
    assert_close(student.noise_gains(case.F, -3 * case.eps), 9 * got, "the gains for −3ε")
    assert_close(student.noise_gains(2 * case.F, case.eps), got / 4, "the gains for 2F")


@check("expected_norm_sq", 1, on="under")
def test_mean_below_the_threshold(student, case):
    """With σ = 1, it gives the mean for p < n − 1."""
    assert_close(*student(case))


@check("expected_norm_sq", 1, on="over")
def test_mean_above_the_threshold(student, case):
    """With σ = 1, it gives the mean for p > n + 1."""
    assert_close(*student(case))


@check("expected_norm_sq", 0.75, on="noisy", identity=True)
def test_mean_scales(student, case):
    """The mean is proportional to the variance of the noise."""
    unit = student.expected_norm_sq(case.n, case.p, 1.0)
    assert 0 < abs(unit) < np.inf, "Expected a finite mean that is not zero."
    assert_close(student(case)[0], case.sigma**2 * unit, f"the mean for σ = {case.sigma:.4g}")


@check("expected_norm_sq", 0.25, on="edge")
def test_last_finite_means(student, case):
    """The formulas still hold at p = n − 2 and p = n + 2."""
    assert_close(*student(case))


@check("expected_norm_sq", 0.75, on="threshold")
def test_infinite_means(student, case):
    """The mean is infinite at p = n − 1, n and n + 1."""
    assert_close(*student(case))


@check("expected_norm_sq", 0.25, on="default", identity=True)
def test_default_sigma(student, case):
    """`sigma` is 1 unless it is given."""
    got, _ = student(case)
    assert 0 < abs(got) < np.inf, "Expected a finite mean that is not zero."
    assert_close(got, student.expected_norm_sq(case.n, case.p, 1.0))


@check("smin_estimate", 1, on="more_samples equal")
def test_estimate_with_few_features(student, case):
    """It gives the estimate for p ≤ n."""
    assert_close(*student(case), scale=1)


@check("smin_estimate", 1, on="more_features")
def test_estimate_with_many_features(student, case):
    """It gives the estimate for p > n."""
    assert_close(*student(case))


@check("simulate_noise_fit", 0.5, on="few", identity=True)
def test_seed_decides(student, case):
    """The same seed gives the same result, and another seed gives another."""
    n, p, sigma, trials, rng = case.args
    got, _ = student(case)
    first = student.simulate_noise_fit(n, p, sigma, trials, rng)
    rule_out(
        not alike(first["norm_sq"], sample(student, case, "norm_sq")),
        "Not repeatable: the same seed gives different results, so some draw does not come from `rng`.",
    )
    if smin_if_any(got) is not None:
        assert_close(first["smin"], got["smin"], "`smin` with the same seed")
    if n < p:
        other = student.simulate_noise_fit(n, p, sigma, trials, np.random.default_rng(2))
        assert not alike(other["norm_sq"], got["norm_sq"]), "Another seed changes nothing."


@check("simulate_noise_fit", 0.5, on="few one_sample one_trial", identity=True)
def test_fresh_draws(student, case):
    """There is one entry for each trial, and each trial has its own F and its own noise."""
    norm_sq, smin = sample(student, case, "norm_sq"), smin_if_any(student(case)[0])
    if case.n == 1:
        rule_out(
            alike(norm_sq, norm_sq[0]),
            "Same norm in every trial: each trial needs its own F, its own noise and its own fit.",
        )
    if case.n == 1 and smin is not None:
        rule_out(
            alike(smin, smin[0]),
            "Same smin in every trial: it has to be measured on a new F each time.",
        )
        noise_sq = norm_sq * smin**2
        rule_out(
            alike(noise_sq, noise_sq[0]),
            "Same noise in every trial: F changes, but the noise has to be drawn anew as well.",
        )
    assert len(set(norm_sq)) > case.trials / 2, "The values of `norm_sq` repeat."


@check("simulate_noise_fit", 1, on="few", identity=True)
def test_noise_level(student, case):
    """With the seed held fixed, `norm_sq` is proportional to σ², and `smin` does not depend on σ."""
    n, p, sigma, trials, rng = case.args
    norm_sq, smin = sample(student, case, "norm_sq"), smin_if_any(student(case)[0])
    unit = student.simulate_noise_fit(n, p, 1.0, trials, rng)
    rule_out(
        smin is not None and alike(smin, sigma * unit["smin"]),
        "F scaled by sigma: `smin` grows with `sigma`, which is the size of the noise alone.",
    )
    rule_out(
        smin is not None
        and alike(smin, sigma**2 * unit["smin"])
        and alike(norm_sq, unit["norm_sq"]),
        "Keys swapped: `smin` grows with the noise, and `norm_sq` does not.",
    )
    for power, cause in (
        (0, "Sigma ignored: `norm_sq` does not depend on `sigma`."),
        (1, "Grows like sigma: a norm is not squared, or `sigma` is taken for a variance."),
        (4, "Sigma applied twice: the noise has the standard deviation σ², where σ is asked for."),
    ):
        rule_out(alike(norm_sq, sigma**power * unit["norm_sq"]), cause)
    assert_close(norm_sq, sigma**2 * unit["norm_sq"], f"`norm_sq` for σ = {sigma:.4g}")
    if smin is not None:
        assert_close(smin, unit["smin"], f"`smin` for σ = {sigma:.4g}")


@check("simulate_noise_fit", 1.5, on="far_under just_under few")
def test_norms_with_few_features(student, case):
    """With p < n, `norm_sq` follows the exact law of ‖θ‖²."""
    if case.group != "few":
        assert_law_of_norm(student, case)
    elif case.trials >= 10:
        # Other draws come this close ten times over with a probability below 1e-11.
        got = student(case)[0]["norm_sq"]
        for want in (each["norm_sq"] for each in case.answers):
            rule_out(
                np.allclose(got, want, rtol=0.1, atol=0) and not alike(got, want),
                "Close but not exact: `norm_sq` is slightly off, as with a small penalty or rounding.",
            )


@check("simulate_noise_fit", 1.5, on="far_over just_over", identity=True)
def test_norms_with_many_features(student, case):
    """With p > n, `norm_sq` follows the exact law of ‖θ‖²."""
    assert_law_of_norm(student, case)


@check("simulate_noise_fit", 1, on="just_under one_feature one_by_one", identity=True)
def test_smin_with_few_features(student, case):
    """With p ≤ n, `smin` follows the exact law of the smallest singular value."""
    assert_law_of_smin(student, case)


@check("simulate_noise_fit", 1, on="just_over one_sample", identity=True)
def test_smin_with_many_features(student, case):
    """With p > n, `smin` follows the exact law of singular value number n."""
    assert_law_of_smin(student, case)


@check("simulate_noise_fit", 1, on="few just_under just_over one_by_one")
def test_same_matrix(student, case):
    """Entry t of `norm_sq` and entry t of `smin` come from the same F."""
    norm_sq, smin = sample(student, case, "norm_sq"), sample(student, case, "smin")
    if case.group == "few":
        # Equal norms show that the draws were the recorded ones, and then F is known.
        for want in case.answers:
            if alike(norm_sq, want["norm_sq"]):
                assert_close(smin, want["smin"], "`smin`")
        return
    rule_out(
        any((np.diff(each) > 0).all() or (np.diff(each) < 0).all() for each in (norm_sq, smin)),
        "Not in trial order: the values are sorted or accumulated. Each entry is one trial's own.",
    )
    # Given F, the product lies between the weakest direction's χ²(1) and all directions' χ².
    product = norm_sq * smin**2
    too_large = excess(product, min(case.n, case.p)) > 0
    if too_large:
        norm_sq, smin = closer_look(student, case)
        rule_out(
            not norm_misfit(norm_sq, 2, 3)
            and not smin_misfit(smin, 2, 3)
            and np.corrcoef(np.log(norm_sq), np.log(smin))[0, 1] > -0.2,
            "Different matrices: `norm_sq` and `smin` each look right, but are unrelated. Both have to come from the same F.",
        )
    assert not too_large, "`norm_sq` is larger than a matrix with that `smin` could make it."
    assert excess(product, 1) >= 0, "`norm_sq` is smaller than a matrix with that `smin` makes it."

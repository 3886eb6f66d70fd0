import contextlib
import functools
import math

import numpy as np

from grader.checks import assert_close, check, rule_out
from grader.core.draws import TAPE_LENGTH, Draws
from grader.core.messages import msg

from .laws import (
    SURPRISE,
    alike,
    excess,
    is_filled,
    look,
    misfit,
    norm_misfit,
    run,
    smin_misfit,
    trials_run,
)
from .symptoms import (
    rule_out_bad_draws,
    rule_out_ordered,
    rule_out_other_matrix,
    rule_out_repeats,
    rule_out_unfilled,
    rule_out_wrong_gains,
    rule_out_wrong_noise,
    rule_out_wrong_norm,
    rule_out_wrong_smin,
)


def numbers_drawn(simulate, n, p, trials, most):
    """How many random words a call takes from its generator. None if it is over `most`."""
    used = np.random.default_rng(1)
    simulate(n, p, 1.0, trials, used)
    words = np.random.default_rng(1).bit_generator.random_raw(most + 1).tolist()
    following = used.bit_generator.random_raw()
    return words.index(following) if following in words else None


@functools.lru_cache(8)
def fits_nothing(simulate):
    try:
        return is_made_up(simulate)
    except Exception:
        # Code that raises on one shape is for the checks of that shape to judge.
        return False


def fills_a_matrix(simulate):
    """Its results change with the normal draws that only a 12 × 12 matrix is long enough to hold."""
    tape = np.random.default_rng(1).standard_normal(TAPE_LENGTH)
    turned = np.concatenate([tape[:40], tape[140:40:-1], tape[140:]])
    results = (
        simulate(12, 12, 1.0, 1, Draws(np.random.PCG64(2), each)) for each in (tape, turned, tape)
    )
    first, other, again = (np.append(got["norm_sq"], got["smin"]) for got in results)
    return alike(again, first) and not alike(other, first)


def needs_no_matrix(simulate):
    """It answers for a shape of which not even one row can exist."""
    with contextlib.suppress(Exception):
        return is_filled(
            simulate(1 << 61, 1 << 62, 1.0, 1, np.random.default_rng(1))["norm_sq"]
        ).all()
    return False


def is_made_up(simulate):
    """No matrix can be traced to `rng`, and the results are not those of one either.

    The first proves nothing by itself, since F may come from a generator seeded from `rng`. So a
    simulation whose results follow the laws is never taken for made up.
    """
    if fills_a_matrix(simulate):
        return False
    # With one entry, smin is the size of a normal number, and ‖θ‖ that of a ratio of two.
    norm_sq, smin = look(simulate, 1, 1, 300)
    is_norm = not misfit(np.arctan(np.sqrt(norm_sq)) * 2 / np.pi)
    is_smin = not misfit(np.array([math.erf(each / math.sqrt(2)) for each in smin]))
    is_unrelated = np.ptp(smin) == 0 or abs(np.corrcoef(np.log(norm_sq), np.log(smin))[0, 1]) < 0.35
    # The mean of smin is at least √100 − √24 = 5.1, and its tails are no wider than a normal's.
    norm_sq, smin = look(simulate, 100, 24, 12)
    is_norm = is_norm and not norm_misfit(norm_sq, 100, 24)
    is_large = smin.mean() > 5.1 - math.sqrt(2 * SURPRISE / len(smin))
    # The laws of thin and nearly square matrices put it near 1.8. A slip puts it near 0.
    if is_norm and is_smin and smin.mean() > 1:
        return not is_large
    if numbers_drawn(simulate, 16, 16, 1, 100) is None:
        # F may be made of other draws than normal ones.
        return is_norm and is_unrelated
    if not is_norm and not (is_smin and is_large):
        return True
    # Seeding takes equally much for any shape. Then one wrong key may be a slip.
    is_seeded = numbers_drawn(simulate, 16, 16, 8, 800) == numbers_drawn(simulate, 1, 1, 8, 800)
    return not is_seeded or needs_no_matrix(simulate)


def sample(student, case, key):
    got, _ = student(case)
    rule_out(
        fits_nothing(student.simulate_noise_fit),
        "Nothing is fitted: its results do not come from a matrix drawn from `rng`, and are not those of a fit. Each trial has to draw F and the noise, and compute θ and `smin` from them.",
    )
    if (values := trials_run(got, key, case.trials)) is not None:
        return values
    filled = is_filled(got[key])
    if not filled.all():
        rule_out_unfilled(got[key], key, case)
    assert filled.all(), msg(
        "With n = {n} and p = {p}, `{key}` is not always positive and finite.",
        n=case.n,
        p=case.p,
        key=key,
    )
    return got[key]


def smin_if_any(student, case):
    """For checks that are about `norm_sq`, and should not fail for a missing or zero `smin`."""
    return trials_run(student(case)[0], "smin", case.trials)


def assert_law_of_norm(student, case):
    if fault := norm_misfit(sample(student, case, "norm_sq"), case.n, case.p):
        rule_out_bad_draws(student)
        rule_out_wrong_norm(student, case, fault)
    assert not fault, msg(
        "With n = {n} and p = {p}, the values of `norm_sq` are {fault}.",
        n=case.n,
        p=case.p,
        fault=msg(fault),
    )


def assert_law_of_smin(student, case):
    smin = smin_if_any(student, case)
    rule_out(
        case.n != case.p
        and not (np.abs(student(case)[0]["smin"] if smin is None else smin) > 1e-5).any(),
        "Zero for smin: it is 0 or NaN, as happens when it is never stored or comes from the larger of FᵀF and FFᵀ. F has only min(n, p) singular values, and none is 0.",
    )
    if fault := smin_misfit(sample(student, case, "smin"), case.n, case.p):
        rule_out_bad_draws(student)
        rule_out_wrong_smin(student, fault)
    assert not fault, msg(
        "With n = {n} and p = {p}, the values of `smin` are {fault}.",
        n=case.n,
        p=case.p,
        fault=msg(fault),
    )


def assert_gains(student, case):
    got, want = student(case)
    try:
        assert_close(got, want)
    except AssertionError:
        if len(want) > 2:
            rule_out_wrong_gains(got, want, case)
        raise


@check("noise_gains", 1.5, on="tall")
def test_gains_with_few_features(student, case):
    """With p < n there are p gains, ordered from the largest singular value to the smallest."""
    assert_gains(student, case)


@check("noise_gains", 1.5, on="wide")
def test_gains_with_many_features(student, case):
    """With p > n there are n gains, ordered from the largest singular value to the smallest."""
    assert_gains(student, case)


@check("noise_gains", 1, on="square thin")
def test_gains_of_other_shapes(student, case):
    """F may be square, or a single row or column."""
    assert_gains(student, case)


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
    assert 0 < unit < np.inf, "Expected the mean for σ = 1 to be positive and finite."
    assert_close(
        student(case)[0],
        case.sigma**2 * unit,
        msg("the mean for σ = {sigma:.4g}", sigma=case.sigma),
    )


@check("expected_norm_sq", 0.25, on="edge")
def test_last_finite_means(student, case):
    """The mean is finite, and given by the formulas, at p = n − 2 and p = n + 2."""
    assert_close(*student(case))


@check("expected_norm_sq", 0.75, on="threshold")
def test_infinite_means(student, case):
    """The mean is infinite at p = n − 1, n and n + 1, and not everywhere."""
    assert_close(*student(case))
    if case.number == 1:
        far = (
            student.expected_norm_sq(*shape, 1.0) for shape in ((case.n * 3, 2), (2, case.n * 3))
        )
        assert any(np.isfinite(each).all() for each in far), "It is infinite far from p = n too."


@check("expected_norm_sq", 0.25, on="default", identity=True)
def test_default_sigma(student, case):
    """`sigma` is 1 unless it is given."""
    got, _ = student(case)
    assert 0 < got < np.inf, "Expected the mean to be positive and finite."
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
    norm_sq, smin = sample(student, case, "norm_sq"), smin_if_any(student, case)
    again, smin_again = run(student.simulate_noise_fit, n, p, sigma, trials, rng)
    rule_out(
        not alike(again, norm_sq),
        "Not repeatable: the same seed gives different results, as happens when some draw does not come from `rng`, or values are left over from an earlier call.",
    )
    if smin is not None:
        assert_close(smin_again, smin, "`smin` with the same seed")
    if n < p:
        other, _ = run(student.simulate_noise_fit, n, p, sigma, trials, np.random.default_rng(2))
        assert not alike(other, norm_sq), "Another seed changes nothing."


@check("simulate_noise_fit", 0.5, on="few one_sample one_trial", identity=True)
def test_fresh_draws(student, case):
    """There is one entry for each trial, and each trial has its own F and its own noise."""
    norm_sq, smin = sample(student, case, "norm_sq"), smin_if_any(student, case)
    rule_out(
        any(each is not None and len(each) < case.trials for each in (norm_sq, smin)),
        "A trial is skipped: the first or last entry is missing or never filled. Check the range of the loop.",
    )
    if case.n == 1:
        rule_out_repeats(norm_sq, smin)
    assert len(set(norm_sq)) > case.trials / 2, "The values of `norm_sq` repeat."


@check("simulate_noise_fit", 1, on="few", identity=True)
def test_noise_level(student, case):
    """With the seed held fixed, `norm_sq` is proportional to σ², and `smin` does not depend on σ."""
    n, p, sigma, trials, rng = case.args
    norm_sq, smin = sample(student, case, "norm_sq"), smin_if_any(student, case)
    unit, unit_smin = run(student.simulate_noise_fit, n, p, 1.0, trials, rng)
    rule_out_wrong_noise(student, case, (norm_sq, smin), (unit, unit_smin), rng)
    assert_close(norm_sq, sigma**2 * unit, msg("`norm_sq` for σ = {sigma:.4g}", sigma=sigma))
    if smin is not None:
        assert_close(smin, unit_smin, msg("`smin` for σ = {sigma:.4g}", sigma=sigma))


@check("simulate_noise_fit", 1.5, on="far_under just_under few")
def test_norms_with_few_features(student, case):
    """With p < n, `norm_sq` follows the exact law of ‖θ‖²."""
    if case.group != "few":
        assert_law_of_norm(student, case)
    elif case.trials >= 10:
        # Other draws come this close ten times over with a probability below 1e-11.
        got = sample(student, case, "norm_sq")
        for want in (each["norm_sq"] for each in case.answers):
            rule_out(
                alike(got, want, 0.1) and not alike(got, want),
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
    rule_out_ordered(norm_sq, smin)
    # Given F, the product lies between the weakest direction's χ²(1) and all directions' χ².
    product = norm_sq * smin**2
    if alike(product, product[0]):
        # One F and repeated noise give this, and another check is about the noise.
        return
    too_large, too_small = excess(product, min(case.n, case.p)) > 0, excess(product, 1) < 0
    if too_large or too_small:
        rule_out_other_matrix(student)
    assert not too_large, "`norm_sq` is larger than a matrix with that `smin` could make it."
    assert not too_small, "`norm_sq` is smaller than a matrix with that `smin` makes it."

"""The order of draws is free, so a simulation is tested against exact laws.

Each test sums values into a statistic that is exactly χ², and rejects it only in a tail whose
Chernoff bound is exp(−SURPRISE) = 1.9e-12. Public and hidden cases together look at fewer than 250
tails, so a correct simulation fails with a probability below 1e-9.

Once a test has failed, smaller samples and looser limits look for the cause. They decide no points.
"""

import functools
import math

import numpy as np

from grader.checks import assert_close, check, rule_out

SURPRISE = 27
# The length of the single row or column on which a failure is examined.
LONG = 30


def excess(values, freedom, limit=SURPRISE):
    """1 if the values are too large to be independent χ²(freedom), −1 if too small, or else 0."""
    ratio = np.mean(values) / freedom
    if not 0 < ratio < np.inf:
        return -1 if ratio <= 0 else 1
    surprise = len(values) * freedom / 2 * (ratio - 1 - math.log(ratio))
    return int(np.sign(ratio - 1)) if surprise > limit else 0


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


def alike(got, want, rtol=1e-6):
    if np.ndim(want) and np.shape(got) != np.shape(want):
        return False
    return bool((np.abs(got - want) <= rtol * np.abs(want)).all())


def is_filled(values):
    return np.isfinite(values) & (values.real > 1e-100) & np.isreal(values)


def trials_run(got, key, trials):
    """The values, less a skipped first or last trial: that costs one check, not all of them."""
    values = got.get(key)
    if trials < 3 or not isinstance(values, np.ndarray) or values.ndim != 1:
        return None
    filled = is_filled(values)
    if filled.all():
        return values if len(values) in (trials - 1, trials) else None
    if len(values) == trials and (filled[1:].all() or filled[:-1].all()):
        return values[filled]
    return None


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


def is_made_up(simulate):
    """It draws too little for a matrix, and its results are not those of one either.

    Drawing little proves nothing by itself, since F may come from a generator seeded from `rng`.
    """
    if numbers_drawn(simulate, 16, 16, 1, 100) is None:
        return False
    # With one entry, smin is the size of a normal number, and ‖θ‖ that of a ratio of two.
    norm_sq, smin = look(simulate, 1, 1, 300)
    is_norm = not misfit(np.arctan(np.sqrt(norm_sq)) * 2 / np.pi)
    is_smin = not misfit(np.array([math.erf(each / math.sqrt(2)) for each in smin]))
    # The mean of smin is at least √100 − √24 = 5.1, and its tails are no wider than a normal's.
    norm_sq, smin = look(simulate, 100, 24, 12)
    is_norm = is_norm and not norm_misfit(norm_sq, 100, 24)
    is_smin = is_smin and smin.mean() > 5.1 - math.sqrt(2 * SURPRISE / len(smin))
    if is_smin == is_norm:
        return not is_smin
    # Seeding takes equally much for any shape. Then one wrong key is a slip.
    return numbers_drawn(simulate, 16, 16, 8, 800) != numbers_drawn(simulate, 1, 1, 8, 800)


def sample(student, case, key):
    got, _ = student(case)
    rule_out(
        fits_nothing(student.simulate_noise_fit),
        "Nothing is fitted: it takes too few numbers from `rng` to fill F, and its results are not those of a fit. Each trial has to draw F and the noise, and compute θ and `smin` from them.",
    )
    if (values := trials_run(got, key, case.trials)) is not None:
        return values
    filled = is_filled(got[key])
    if not filled.all():
        rule_out(
            (got[key].real < -1e-5).any(),
            f"Negative values: `{key}` is sometimes below 0, as no squared norm or singular value is. Check what is squared, and what is stored.",
        )
        rule_out(
            case.trials > 2 and filled.sum() == np.count_nonzero(got[key]) == 1,
            f"One trial stored: all other entries of `{key}` are 0. Check the index, and what is inside the loop.",
        )
        rule_out(
            key == "norm_sq" and case.n <= case.p and (np.abs(got[key]) < 1e-20).all(),
            "Zero norm: `norm_sq` vanishes where the fit is exact, as the residual does. It measures θ.",
        )
        rule_out(
            case.trials > 2 and (got[key] == np.round(got[key])).all() and got[key].any(),
            f"Whole numbers: `{key}` has lost its fractions, as happens in an integer array.",
        )
    where = f"With n = {case.n} and p = {case.p}"
    assert filled.all(), f"{where}, `{key}` is not always positive and finite."
    return got[key]


def smin_if_any(student, case):
    """For checks that are about `norm_sq`, and should not fail for a missing or zero `smin`."""
    return trials_run(student(case)[0], "smin", case.trials)


def run(simulate, n, p, sigma, trials, rng):
    """`norm_sq` and `smin` of one more call, with NaN for either if it is of no use."""
    got = simulate(n, p, sigma, trials, rng)
    found = (trials_run(got, key, trials) for key in ("norm_sq", "smin"))
    return [np.full(trials, np.nan) if values is None else values for values in found]


@functools.lru_cache(8)
def look(simulate, n, p, trials=100):
    return run(simulate, n, p, 1.0, trials, np.random.default_rng([n, p]))


def distance(values):
    """How far values are from being squares of standard normals: Kolmogorov's statistic."""
    if not (values > 0).all() or excess(values, 1, 10):
        return 1
    levels = np.array([math.erf(math.sqrt(each / 2)) for each in np.sort(values)])
    return np.abs(levels - (np.arange(len(levels)) + 0.5) / len(levels)).max()


def is_noise(values):
    return distance(values) < 0.2


def is_length(smin):
    """The one singular value of a single row or column is its length."""
    return not excess(smin**2, LONG, 10)


def thin_looks(student):
    """A single row and a single column. With either, `norm_sq` times `smin`² is χ²(1)."""
    row, column = (look(student.simulate_noise_fit, *shape) for shape in ((1, LONG), (LONG, 1)))
    return [(norm_sq[: len(smin)], smin[: len(norm_sq)]) for norm_sq, smin in (row, column)]


def rule_out_repeats(norm_sq, smin):
    """For a matrix with a single row."""
    rule_out(
        alike(norm_sq, norm_sq[0]),
        "Same norm in every trial: each trial needs its own F, its own noise and its own entry.",
    )
    if smin is not None and len(smin) == len(norm_sq):
        rule_out(
            alike(smin, smin[0]),
            "Same smin in every trial: with a single row it never changes, as happens when F is drawn once, or `smin` is not a singular value of each trial's F.",
        )
        noise_sq = norm_sq * smin**2
        rule_out(
            alike(noise_sq, noise_sq[0]),
            "Same noise in every trial: F changes, but the noise has to be drawn anew as well.",
        )


def rule_out_ordered(*samples):
    steps = [np.diff(each) for each in samples]
    rule_out(
        any(each.any() and ((each >= 0).all() or (each <= 0).all()) for each in steps),
        "Not in trial order: the values are sorted, or carried over from trial to trial. Each entry is one trial's own.",
    )


def rule_out_bad_draws(student):
    row, column = thin = thin_looks(student)
    rule_out_repeats(*row)
    rule_out_ordered(*row)
    rule_out(
        alike(column[0], column[0][0]) and is_length(column[1]),
        "Labels made from F: with one feature, `norm_sq` is the same in every trial, as happens when the noise is a column of F or repeats its draws.",
    )
    rule_out(
        all(is_noise(norm_sq * smin**2) for norm_sq, smin in thin)
        and not all(is_length(smin) for _, smin in thin),
        "F not standard normal: the fit agrees with `smin`, but F is too large or too small, as happens when it is scaled, drawn from another distribution or not n × p.",
    )


def rule_out_wrong_formula(thin):
    """Each formula would turn `norm_sq` and `smin` back into the square of the noise."""
    norm_sq, smin = np.hstack(thin)
    causes = {
        "Norm not squared: `norm_sq` is distributed as ‖θ‖, not as its square.": (norm_sq * smin) ** 2,
        "Squared twice: `norm_sq` is squared once too often, as a whole or term by term.": np.sqrt(norm_sq) * smin**2,
        "Singular values not squared: `norm_sq` falls like 1/s, where it should fall like 1/s².": norm_sq * smin,
        "Singular values squared twice: `norm_sq` falls like 1/s⁴, where it should fall like 1/s².": norm_sq * smin**4,
        "Singular values unused: `norm_sq` does not depend on the size of F, as happens when it measures Fθ instead of θ.": norm_sq,
        "Multiplied by F: `norm_sq` grows with F, as happens when Fᵀ stands in for F⁺ or singular values multiply instead of dividing.": norm_sq / smin**2,
        "Test error: σ² is added to `norm_sq`. Only ‖θ‖² is asked for.": (norm_sq - 1) * smin**2,
    }  # fmt: skip
    nearest = min(causes, key=lambda cause: distance(causes[cause]))
    rule_out(distance(causes[nearest]) < 0.13, nearest)


def rule_out_wrong_norm(student, case, fault):
    thin = thin_looks(student)
    if not all(is_length(smin) for _, smin in thin):
        return
    row_fits, column_fits = (is_noise(norm_sq * smin**2) for norm_sq, smin in thin)
    if not row_fits and not column_fits:
        rule_out_wrong_formula(thin)
        rule_out(
            np.isfinite(np.hstack(thin)).all(),
            "Wrong even in one direction: F is right, but `norm_sq` is off for a single row or column too, as happens when the noise is not normal with mean 0, or a factor or term is added.",
        )
        return
    turned, _ = look(student.simulate_noise_fit, *((36, 8) if case.n < case.p else (8, 36)), 40)
    if np.isfinite(turned).all() and not norm_misfit(turned, 8, 36):
        rule_out(
            case.n < case.p and column_fits and not row_fits,
            "Wrong only with p > n: `norm_sq` is right for p < n. Beyond that FᵀF has no inverse, many θ fit the noise, and the one of smallest norm is asked for.",
        )
        rule_out(
            case.n > case.p and row_fits and not column_fits,
            "Wrong only with p < n: `norm_sq` is right for p > n. Below that FFᵀ has no inverse, and only part of the noise can be fitted.",
        )
        return
    rule_out(
        not row_fits,
        "Entries of θ combined wrongly: `norm_sq` is right only when p is 1, as happens when the entries are averaged, added before they are squared, or not all counted.",
    )
    rule_out(
        not column_fits,
        "Wrong with several samples: `norm_sq` is right only when n is 1, as happens when it or the noise is divided by a function of n, or the noise is not projected, or is one draw for all samples.",
    )
    rule_out(
        fault == "too small",
        "Gains not all added: `norm_sq` is right with one singular value but too small with several, as happens when the gains are averaged, only some are kept, or terms cancel because they are added before they are squared.",
    )
    rule_out(
        fault == "too large",
        "Gains combined wrongly: `norm_sq` is right with one singular value but too large with several, as happens when terms are added before they are squared, or meet the wrong singular value.",
    )


def rule_out_wrong_smin(student, fault):
    thin = thin_looks(student)
    for power, cause in (
        (0.5, "Eigenvalue for singular value: `smin` is distributed as the square of what is asked."),
        (2, "Root of a singular value: `smin` is distributed as the square root of what is asked."),
    ):  # fmt: skip
        rule_out(all(is_length(smin**power) for _, smin in thin), cause)
    if all(is_length(smin) for _, smin in thin):
        rule_out(
            fault == "too large",
            "Not the smallest singular value: `smin` is right when F has only one but too large otherwise, as happens when the largest, an average or a norm of F is taken.",
        )
    else:
        rule_out(
            all(is_noise(LONG * norm_sq) and np.isfinite(smin).all() for norm_sq, smin in thin),
            "Not a singular value of F: `smin` is wrong even for a single row or column, as happens when it is rescaled, or comes from entries of F or from another kind of norm.",
        )


def assert_law_of_norm(student, case):
    if fault := norm_misfit(sample(student, case, "norm_sq"), case.n, case.p):
        rule_out_bad_draws(student)
        rule_out_wrong_norm(student, case, fault)
    assert not fault, f"With n = {case.n} and p = {case.p}, the values of `norm_sq` are {fault}."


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
    assert not fault, f"With n = {case.n} and p = {case.p}, the values of `smin` are {fault}."


def assert_gains(student, case):
    got, want = student(case)
    try:
        assert_close(got, want)
    except AssertionError:
        if len(want) > 2:
            rule_out_wrong_gains(got, want, case)
        raise


def rule_out_wrong_gains(got, want, case):
    rule_out(
        alike(got, want, 0.02),
        "Close but not exact: the gains are slightly off, as happens when a small constant is added to a denominator, or values are rounded.",
    )
    rule_out(
        alike(np.sort(got), np.sort(want)),
        "Wrong order: these are the right gains, but not by falling singular value. `eigh` sorts upwards, and `eig` not at all.",
    )
    rule_out(
        alike(got.sum(), want.sum()),
        "Split along other directions: the total is right but its terms are not. Check that each belongs to one singular vector, and whether those are rows or columns.",
    )
    rule_out(
        alike(got @ np.linalg.svd(case.F, compute_uv=False) ** 2, case.eps @ case.eps),
        "Wrong directions: the singular values are right, but do not meet their own vectors, as happens when rows are taken for columns, or only the values are reordered.",
    )
    rule_out(
        alike(got, np.cumsum(want)),
        "Running total: each gain includes those before it. Check where the sum is reset.",
    )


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
    assert_close(student(case)[0], case.sigma**2 * unit, f"the mean for σ = {case.sigma:.4g}")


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
    if smin is not None:
        rule_out(
            alike(smin, sigma * unit_smin),
            "Smin grows with sigma: F or `smin` is scaled by `sigma`, which is the size of the noise alone.",
        )
        rule_out(
            alike(smin, sigma**2 * unit_smin) and alike(norm_sq, unit),
            "Keys swapped: `smin` grows with the noise, and `norm_sq` does not.",
        )
    if not alike(norm_sq, sigma**2 * unit):
        for power, cause in (
            (0, "Sigma ignored: `norm_sq` does not depend on `sigma`."),
            (1, "Grows like sigma: a norm is not squared, or `sigma` is taken for a variance."),
            (4, "Grows like σ⁴: the noise has the standard deviation σ², or something is squared twice."),
            (-2, "Divided by sigma: `norm_sq` shrinks as `sigma` grows. More noise makes θ larger."),
        ):  # fmt: skip
            rule_out(alike(norm_sq, sigma**power * unit), cause)
        rule_out(
            alike(norm_sq, sigma**2 * unit, 0.05),
            "Almost proportional to σ²: `norm_sq` is slightly off, as happens when it is rounded, a constant is added, or a singular FᵀF or FFᵀ is inverted.",
        )
        loud, loud_smin = run(student.simulate_noise_fit, 1, 1, 1e4, 8, rng)
        rule_out(
            alike(loud, (1e4 / loud_smin) ** 2, 0.01),
            "Sigma as the mean: the noise is centred on `sigma`, as happens when it is added, or is the first argument of `rng.normal`.",
        )
    assert_close(norm_sq, sigma**2 * unit, f"`norm_sq` for σ = {sigma:.4g}")
    if smin is not None:
        assert_close(smin, unit_smin, f"`smin` for σ = {sigma:.4g}")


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
        rule_out_bad_draws(student)
        norm_sq, smin = look(student.simulate_noise_fit, 1, 1)
        rule_out(
            all(is_length(s) and is_noise(each * s**2) for each, s in thin_looks(student))
            and np.corrcoef(np.log(norm_sq), np.log(smin))[0, 1] > -0.35,
            "Different matrices: `norm_sq` and `smin` each look right, but are unrelated. Both have to come from the same F.",
        )
    assert not too_large, "`norm_sq` is larger than a matrix with that `smin` could make it."
    assert not too_small, "`norm_sq` is smaller than a matrix with that `smin` makes it."

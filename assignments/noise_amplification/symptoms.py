"""Once a check has failed, smaller samples and looser limits look for the cause."""

import math
from typing import Any

import numpy as np

from grader.checks import rule_out
from grader.core.cases import Case
from grader.core.messages import msg

from .laws import alike, excess, is_filled, look, norm_misfit, run

# The length of the single row or column on which a failure is examined.
LONG = 30


def distance(values: Any) -> Any:
    """How far values are from being squares of standard normals: Kolmogorov's statistic."""
    if not (values > 0).all() or excess(values, 1, 10):
        return 1
    levels = np.array([math.erf(math.sqrt(each / 2)) for each in np.sort(values)])
    return np.abs(levels - (np.arange(len(levels)) + 0.5) / len(levels)).max()


def is_noise(values: Any) -> bool:
    return bool(distance(values) < 0.2)


def is_length(smin: Any) -> bool:
    """The one singular value of a single row or column is its length."""
    return not excess(smin**2, LONG, 10)


def thin_looks(student: Any) -> list[tuple[Any, Any]]:
    """A single row and a single column. With either, `norm_sq` times `smin`² is χ²(1)."""
    row, column = (look(student.simulate_noise_fit, *shape) for shape in ((1, LONG), (LONG, 1)))
    return [(norm_sq[: len(smin)], smin[: len(norm_sq)]) for norm_sq, smin in (row, column)]


def rule_out_repeats(norm_sq: Any, smin: Any) -> None:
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


def rule_out_ordered(*samples: Any) -> None:
    steps = [np.diff(each) for each in samples]
    rule_out(
        any(each.any() and ((each >= 0).all() or (each <= 0).all()) for each in steps),
        "Not in trial order: the values are sorted, or carried over from trial to trial. Each entry is one trial's own.",
    )


def rule_out_bad_draws(student: Any) -> None:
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


def rule_out_wrong_formula(thin: Any) -> None:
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


def rule_out_wrong_norm(student: Any, case: Case, fault: str) -> None:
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


def rule_out_wrong_smin(student: Any, fault: str) -> None:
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


def rule_out_wrong_gains(got: Any, want: Any, case: Case) -> None:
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


def rule_out_unfilled(values: Any, key: str, case: Case) -> None:
    filled = is_filled(values)
    rule_out(
        (values.real < -1e-5).any(),
        msg(
            "Negative values: `{key}` is sometimes below 0, as no squared norm or singular value is. Check what is squared, and what is stored.",
            key=key,
        ),
    )
    rule_out(
        case.trials > 2 and filled.sum() == np.count_nonzero(values) == 1,
        msg(
            "One trial stored: all other entries of `{key}` are 0. Check the index, and what is inside the loop.",
            key=key,
        ),
    )
    rule_out(
        key == "norm_sq" and case.n <= case.p and (np.abs(values) < 1e-20).all(),
        "Zero norm: `norm_sq` vanishes where the fit is exact, as the residual does. It measures θ.",
    )
    rule_out(
        case.trials > 2 and (values == np.round(values)).all() and values.any(),
        msg(
            "Whole numbers: `{key}` has lost its fractions, as happens in an integer array.",
            key=key,
        ),
    )


def rule_out_wrong_noise(
    student: Any, case: Case, own: Any, with_unit_noise: Any, rng: np.random.Generator
) -> None:
    (norm_sq, smin), (unit, unit_smin), sigma = own, with_unit_noise, case.sigma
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


def rule_out_other_matrix(student: Any) -> None:
    rule_out_bad_draws(student)
    norm_sq, smin = look(student.simulate_noise_fit, 1, 1)
    rule_out(
        all(is_length(s) and is_noise(each * s**2) for each, s in thin_looks(student))
        and np.corrcoef(np.log(norm_sq), np.log(smin))[0, 1] > -0.35,
        "Different matrices: `norm_sq` and `smin` each look right, but are unrelated. Both have to come from the same F.",
    )

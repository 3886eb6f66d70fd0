import numpy as np

from grader.checks import assert_close, check, rule_out

from .._asserts import SLACK, assert_to_six_digits, close


def assert_path(got, want, case):
    pulls = (case.y - got @ case.F.T) @ case.F
    penalties = np.sum(pulls * got, axis=1) / np.sum(got**2, axis=1)
    rule_out(
        close(penalties[:, None] * got, pulls) and not close(penalties, len(case.F) * case.lams),
        "Other penalties: each row is a ridge solution, but not for its λ. Check how λ and n enter.",
    )
    assert_to_six_digits(got, want)


@check("ridge_path", 1.5, on="tall")
def test_path(student, case):
    """Each row minimises (1/n)‖Fθ − y‖² + λ‖θ‖² for its λ."""
    assert_path(*student(case), case)


@check("ridge_path", 1, on="wide")
def test_wide_path(student, case):
    """With more columns than rows, each row of the result is the ridge solution for its λ."""
    assert_path(*student(case), case)


@check("ridge_path", 0.5, on="unordered")
def test_path_order(student, case):
    """There is a row for each λ, in the order given."""
    assert_close(*student(case))


@check("ridge_path", 0.5, on="one_penalty")
def test_path_of_one(student, case):
    """A single λ gives the shape (1, p)."""
    assert_close(*student(case))


@check("ridge_path", 0.5, on="tall wide", identity=True)
def test_primal_equals_dual(student, case):
    """The primal solution is the dual one: nλθ is the sum of the rows of F times their residuals."""
    F, got = case.F, student(case)[0]
    primal, dual = len(F) * case.lams[:, None] * got, (case.y - got @ F.T) @ F
    assert_close(primal, dual, "nλθ", scale=np.abs(case.y @ F).max(), rtol=SLACK)


@check("ridge_path", 1, on="tall wide", identity=True)
def test_trade_off(student, case):
    """As λ grows, ‖θ‖ falls and the training error rises, though never to that of θ = 0."""
    got, _ = student(case)
    misfits = np.linalg.norm([*(got @ case.F.T - case.y), case.y], axis=1)
    assert (np.diff(np.linalg.norm(got, axis=1)) < 0).all(), "‖θ‖ does not fall."
    assert (np.diff(misfits) > 0).all(), "The training error does not rise towards that of θ = 0."


@check("loo_errors", 2, on="tall")
def test_loo(student, case):
    """Each entry is the mean squared error on a row left out, with the penalty nλ held fixed."""
    assert_to_six_digits(*student(case))


@check("loo_errors", 1.5, on="wide")
def test_wide_loo(student, case):
    """With more columns than rows, each entry is the leave-one-out error for its λ."""
    assert_to_six_digits(*student(case))


@check("loo_errors", 0.5, on="unordered")
def test_loo_order(student, case):
    """There is an error for each λ, in the order given."""
    assert_close(*student(case))


@check("loo_errors", 0.5, on="one_penalty")
def test_loo_of_one(student, case):
    """A single λ gives the shape (1,)."""
    assert_close(*student(case))


@check("loo_errors", 1, on="faint")
def test_faint_penalty(student, case):
    """With a penalty too small to matter, it is the leave-one-out error of least squares."""
    assert_close(*student(case), rtol=1e-3)


@check("loo_errors", 0.5, on="orthogonal", identity=True)
def test_unrelated_rows(student, case):
    """If the rows of F are orthogonal, none helps to predict another, so each is predicted as 0."""
    assert_close(student(case)[0], np.full(len(case.lams), np.mean(case.y**2)))


@check("null_risk", 0.75, on="noisy")
def test_null_risk(student, case):
    """It is the variance of `f_test` plus that of the noise."""
    assert_close(*student(case))


@check("null_risk", 0.5, on="noiseless")
def test_variance(student, case):
    """Without noise it is the variance of `f_test`, with divisor n."""
    assert_close(*student(case))


@check("null_risk", 0.75, on="noisy", identity=True)
def test_noise_share(student, case):
    """The noise adds σ², and shifting `f_test` changes nothing."""
    got, _ = student(case)
    clean = student.null_risk(case.f_test + 1, 0.0)
    assert clean > 0, "Without noise the result is not positive."
    what = "`null_risk(f_test, noise_std) - null_risk(f_test + 1, 0)`"
    assert_close(got - clean, case.noise_std**2, what, scale=got)


def assert_entry(student, case, key):
    got, want = student(case)
    assert_close(got[key], want[key], f"`{key}`")


@check("compare_regimes", 0.75)
def test_best_under_p(student, case):
    """`best_under_p` is the p < n with the lowest mean error."""
    assert_entry(student, case, "best_under_p")


@check("compare_regimes", 0.75)
def test_best_under(student, case):
    """`best_under` is the lowest mean error among p < n."""
    assert_entry(student, case, "best_under")


@check("compare_regimes", 0.75)
def test_at_threshold(student, case):
    """`at_threshold` is the mean error at p = n."""
    assert_entry(student, case, "at_threshold")


@check("compare_regimes", 0.75)
def test_at_largest(student, case):
    """`at_largest` is the mean error at the largest p."""
    assert_entry(student, case, "at_largest")


@check("compare_regimes", 0.75)
def test_ridge_at_threshold(student, case):
    """`ridge_at_threshold` is the mean ridge error at p = n, for the λ that is best there."""
    assert_entry(student, case, "ridge_at_threshold")


@check("compare_regimes", 0.75)
def test_ridge_at_largest(student, case):
    """`ridge_at_largest` is the mean ridge error at the largest p, for the λ that is best there."""
    assert_entry(student, case, "ridge_at_largest")


@check("compare_regimes", 0.75)
def test_best_ridge_p(student, case):
    """`best_ridge_p` is the p of the pair (p, λ) with the lowest mean ridge error."""
    assert_entry(student, case, "best_ridge_p")


@check("compare_regimes", 0.75)
def test_best_ridge_lam(student, case):
    """`best_ridge_lam` is the λ of the pair (p, λ) with the lowest mean ridge error."""
    assert_entry(student, case, "best_ridge_lam")


@check("compare_regimes", 1)
def test_best_ridge(student, case):
    """`best_ridge` is the lowest mean ridge error over every p and λ."""
    assert_entry(student, case, "best_ridge")

import numpy as np

from grader.checks import assert_close, check, rule_out

from .._asserts import (
    SLACK,
    assert_no_fixed_constant,
    assert_nothing_cut_off,
    assert_to_six_digits,
    close,
    weak_problem,
)


def assert_in_row_space(F, theta):
    """For F with independent rows."""
    unseen = np.linalg.svd(F)[2][len(F) :] @ theta
    what = "the part of θ outside the row space"
    assert_close(np.linalg.norm(unseen), 0, what, scale=np.abs(theta).max(), rtol=10 * SLACK)


@check("relu_random_features", 1.5)
def test_features(student, case):
    """The features are max(0, XW) / √p."""
    assert_close(*student(case))


@check("relu_random_features", 1)
def test_features_up_to_scale(student, case):
    """Whatever their scale, the features are proportional to the positive part of XW."""
    got, want = student(case)
    assert got.max() > 0, "No feature is positive."
    assert_close(got / got.max(), want / want.max(), "the result over its largest entry")


@check("relu_random_features", 0.5, on="one_sample", identity=True)
def test_homogeneity(student, case):
    """Multiplying X by a positive number multiplies the features by it."""
    got, _ = student(case)
    assert np.abs(got).max() > 0, "Every feature is zero."
    assert_close(
        student.relu_random_features(2.5 * case.X, case.W), 2.5 * got, "the result for 2.5 X"
    )


def assert_no_penalty(student, case):
    if case.number == 1:
        F, y, theta = case.F, case.y, student(case)[0]
        scale = np.abs(theta).max()
        assert_no_fixed_constant(lambda c: student.fit_min_norm(c * F, c * y), F, theta, scale)


def assert_smallest_fit(student, case):
    F, (got, want) = case.F, student(case)
    rule_out(
        close(F @ got, F @ want) and np.linalg.norm(got) > 1.001 * np.linalg.norm(want),
        "Not the smallest solution: θ fits the data as well as any can, but so does a shorter one.",
    )
    assert_to_six_digits(got, want, "θ")
    assert_no_penalty(student, case)


@check("fit_min_norm", 1, on="tall")
def test_least_squares(student, case):
    """With independent columns, θ is the ordinary least-squares solution."""
    assert_to_six_digits(*student(case), "θ")
    assert_no_penalty(student, case)
    # Just once and on two columns, since an iterative method is slow here.
    if case.F.shape[1] == 2 and not case.hidden:
        F, theta = weak_problem(case.F)
        assert_nothing_cut_off(student.fit_min_norm(F, F @ theta), theta)


@check("fit_min_norm", 1, on="wide")
def test_smallest_interpolant(student, case):
    """With more columns than rows, θ is the shortest vector that fits y exactly."""
    assert_smallest_fit(student, case)


@check("fit_min_norm", 1, on="deficient")
def test_any_rank(student, case):
    """Without full rank, θ is the shortest of the least-squares solutions."""
    assert_smallest_fit(student, case)


@check("fit_min_norm", 0.5, on="tall", identity=True)
def test_normal_equations(student, case):
    """θ satisfies the normal equations: the residual is orthogonal to every column of F."""
    F = case.F
    assert_close(F @ student(case)[0] @ F, case.y @ F, "FᵀFθ", rtol=SLACK)
    assert_no_penalty(student, case)


@check("fit_min_norm", 0.5, on="wide", identity=True)
def test_interpolation(student, case):
    """With more columns than rows, Fθ = y and θ lies in the row space of F."""
    got, _ = student(case)
    assert_close(case.F @ got, case.y, "Fθ", rtol=SLACK)
    assert_in_row_space(case.F, got)
    assert_no_penalty(student, case)


def assert_ridge(got, want, case):
    pull = (case.y - case.F @ got) @ case.F
    penalty = pull @ got / (got @ got)
    rule_out(
        close(penalty * got, pull) and not close(penalty, len(case.F) * case.lam),
        "Another penalty: θ is a ridge solution, but not for this λ. Check how λ and n enter.",
    )
    assert_to_six_digits(got, want, "θ")


@check("fit_ridge", 1.25, on="tall_ridge")
def test_ridge(student, case):
    """θ minimises (1/n)‖Fθ − y‖² + λ‖θ‖²."""
    assert_ridge(*student(case), case)


@check("fit_ridge", 1, on="wide_ridge")
def test_wide_ridge(student, case):
    """With more columns than rows, θ minimises the mean squared error plus λ‖θ‖²."""
    assert_ridge(*student(case), case)


@check("fit_ridge", 1, on="with_intercept")
def test_slopes(student, case):
    """With an intercept, the entries after the first are θ."""
    got, want = student(case)
    assert_close(got[1:], want[1:], "θ", scale=abs(want[0]))


@check("fit_ridge", 0.75, on="with_intercept")
def test_intercept(student, case):
    """With an intercept, the first entry is b."""
    got, want = student(case)
    assert_close(got[0], want[0], "b", scale=np.abs(want).max())


@check("fit_ridge", 0.5, on="tall_ridge wide_ridge", identity=True)
def test_stationary(student, case):
    """The gradient of (1/n)‖Fθ − y‖² + λ‖θ‖² is zero at θ."""
    F, y, theta = case.F, case.y, student(case)[0]
    gradient = 2 * (F @ theta - y) @ F / len(F) + 2 * case.lam * theta
    assert_close(
        gradient, 0 * theta, "the gradient", scale=np.abs(y @ F).max() / len(F), rtol=SLACK
    )


@check("fit_ridge", 0.5, on="wide_ridge", identity=True)
def test_vanishing_penalty(student, case):
    """As λ → 0, ridge tends to the minimum-norm solution, which fits y from within the row space."""
    theta = student.fit_ridge(case.F, case.y, 1e-6)
    assert_close(np.shape(theta), case.F.shape[1:], "the shape of θ")
    assert_close(case.F @ theta, case.y, "Fθ for λ = 1e-6", rtol=10 * SLACK)
    assert_in_row_space(case.F, theta)


@check("fit_ridge", 0.5, on="tall_ridge", identity=True)
def test_shrinkage(student, case):
    """‖θ‖ falls as λ grows. Passing `intercept=False` is the same as leaving it out."""
    got, _ = student(case)
    shrunk = student.fit_ridge(case.F, case.y, 4 * case.lam, False)
    assert np.shape(shrunk) == got.shape, "With `intercept=False` the result has another shape."
    assert 0 < np.linalg.norm(shrunk) < np.linalg.norm(got), "‖θ‖ is no smaller for 4λ than for λ."


@check("fit_ridge", 0.5, on="with_intercept", identity=True)
def test_free_intercept(student, case):
    """The intercept is not penalised, so the residuals average to zero."""
    got, _ = student(case)
    assert np.abs(got[1:]).max() > 0, "θ is zero."
    assert_close(np.mean(got[0] + case.F @ got[1:]), case.y.mean(), "the mean fit", rtol=SLACK)


@check("rf_trial", 1)
def test_train(student, case):
    """`train` is the mean squared error against y, which is zero for p > n."""
    got, want = student(case)
    assert_close(got["train"], want["train"], "`train`", scale=np.mean(case.y**2))


@check("rf_trial", 1.5)
def test_test(student, case):
    """`test` is the mean squared error against `f_test`, plus the variance of the noise."""
    got, want = student(case)
    assert_close(got["test"], want["test"], "`test`")


@check("rf_trial", 1)
def test_norm(student, case):
    """`norm` is the length of the minimum-norm fit."""
    got, want = student(case)
    assert_close(got["norm"], want["norm"], "`norm`")


@check("rf_trial", 1)
def test_smin(student, case):
    """`smin` is singular value number min(n, p) of the training features."""
    got, want = student(case)
    rule_out(
        not abs(got["smin"]) > 1e-7,
        "`smin` is zero or NaN: F has full rank, so none of its min(n, p) singular values is zero. "
        "The larger of FᵀF and FFᵀ has extra eigenvalues that are.",
    )
    assert_close(got["smin"], want["smin"], "`smin`")


@check("rf_trial", 1.5, on="few_features many_features")
def test_ridge_errors(student, case):
    """`ridge` holds a test error for each λ in the order given, noise included."""
    got, want = student(case)
    assert_close(got["ridge"], want["ridge"], "`ridge`")


@check("rf_trial", 0.5, on="no_penalties")
def test_no_penalties(student, case):
    """Without `lams`, `ridge` is empty."""
    ridge = student(case)[0].get("ridge")
    assert isinstance(ridge, np.ndarray) and not ridge.size, "Expected `ridge` to be an empty list."


@check("rf_trial", 0.5, on="no_penalties", identity=True)
def test_one_draw(student, case):
    """It takes the d × p normal numbers of W from `rng`, and nothing else."""
    used, twin = case.rng, case.rng
    student.rf_trial(case.X, case.y, case.X_test, case.f_test, case.p, used)
    twin.standard_normal(case.X.shape[1] * case.p)
    assert used.random() == twin.random(), "It draws more from `rng`, or less, or something else."

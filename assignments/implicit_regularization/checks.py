import numpy as np

from grader.checks import assert_close, check, rule_out
from grader.core.messages import msg

from .._asserts import assert_no_fixed_constant, assert_nothing_cut_off, weak_problem


def length(vector):
    return np.linalg.norm(vector)


def is_near(got, want, tolerance=1e-6):
    return np.abs(got - want).max() <= tolerance * np.abs(want).max()


def assert_exact(got, want, what, causes):
    rule_out(
        is_near(got, want, 3e-3) and not is_near(got, want),
        msg(
            "Close but not exact: {what} is slightly off, as happens with {causes}.",
            what=msg(what),
            causes=msg(causes),
        ),
    )
    assert_close(got, want, what)


def assert_iterate(student, case):
    causes = "an approximate step size, a small constant added, or rounding"
    assert_exact(*student(case), "θ", causes)


def assert_no_penalty(function, student, case):
    """For a function of F, perhaps y, and last a θ."""
    if case.number == 1:
        *data, theta = case.args
        got, _ = student(case)
        scale = length(theta) + length(got)
        assert_no_fixed_constant(
            lambda c: function(*(c * each for each in data), theta), case.F, got, scale
        )


def assert_limit(student, case):
    """For F with independent rows."""
    got, want = student(case)
    if is_near(case.F @ got, case.y) and not is_near(got, want, 3e-3):
        rule_out(
            not case.theta0.any(),
            "Stray null-space part: the result fits y but is not the shortest that does, as happens when FᵀF is inverted although it is singular, or an eigenvalue that is 0 up to rounding is divided by.",
        )
        rule_out(
            case.theta0.any(),
            "Wrong null-space part: the result fits y but does not keep the null-space part of θ₀, as happens when that is rescaled, or a value that is 0 up to rounding counts as positive.",
        )
    causes = "a small penalty or constant added, a finite number of steps, or rounding"
    assert_exact(got, want, "the limit", causes)
    assert_no_penalty(student.gd_limit, student, case)


def assert_in_row_space(vector, F, what):
    """The rows of F are independent, so a vector from their span makes them dependent."""
    assert 0 < length(vector) < np.inf, msg(
        "Expected {what} to be finite and not zero.", what=msg(what)
    )
    stacked = np.vstack([F / length(F), vector / length(vector)])
    assert np.linalg.norm(stacked, -2) < 1e-6, msg(
        "Part of {what} lies in the null space of F.", what=msg(what)
    )


@check("gd_least_squares", 1.5, on="early_from_zero")
def test_first_steps_from_zero(student, case):
    """From θ₀ = 0, it gives the iterate after exactly `steps` steps."""
    assert_iterate(student, case)


@check("gd_least_squares", 2, on="early")
def test_first_steps(student, case):
    """From any start, it gives the iterates after 1, 2 and 5 steps."""
    assert_iterate(student, case)


@check("gd_least_squares", 1, on="early_tall")
def test_first_steps_with_few_features(student, case):
    """With p ≤ n, it gives the first few iterates."""
    assert_close(*student(case), "θ")


@check("gd_least_squares", 0.5, on="late")
def test_many_steps(student, case):
    """It gives the iterate after hundreds of steps."""
    assert_close(*student(case), "θ")


@check("gd_least_squares", 0.5, on="tiny")
def test_no_early_stop(student, case):
    """It takes every step, however small the gradient is."""
    F, y, theta0, steps = case.args
    got, want = student(case)
    rule_out(
        not is_near(got, want)
        and is_near(student.gd_least_squares(F, 1e9 * y, 1e9 * theta0, steps), 1e9 * want),
        "Stops early: it goes wrong once y and θ₀ are tiny, as happens when a small gradient, step or loss ends the loop, or small values are rounded away.",
    )
    assert_close(got, want, "θ")


@check("gd_least_squares", 0.5, on="no_steps")
def test_no_steps(student, case):
    """After 0 steps, θ is θ₀."""
    assert_close(*student(case), "θ")


@check("gd_least_squares", 1, on="early", identity=True)
def test_null_part_never_moves(student, case):
    """θ moves, but only within the row space of F: its null-space part stays as it was."""
    assert_in_row_space(student(case)[0] - case.theta0, case.F, "θ − θ₀")


@check("gd_least_squares", 0.5, on="successive", identity=True)
def test_loss_falls(student, case):
    """Every step lowers the loss."""
    F, y, theta0, steps = case.args
    before = student.gd_least_squares(F, y, theta0, steps - 1) if steps > 1 else theta0
    after = student(case)[0]
    assert length(F @ after - y) < length(F @ before - y), msg(
        "Step {steps} does not lower the loss.", steps=steps
    )


@check("gd_least_squares", 0.5, on="successive", identity=True)
def test_steps_add_up(student, case):
    """Running a steps, and then b more from there, is the same as running a + b."""
    F, y, theta0, steps = case.args
    if steps > 1:
        got, _ = student(case)
        partway = student.gd_least_squares(F, y, theta0, 1)
        assert not np.allclose(partway, got), msg(
            "θ is the same after 1 step as after {steps}.", steps=steps
        )
        resumed = student.gd_least_squares(F, y, partway, steps - 1)
        assert_close(resumed, got, msg("θ after 1 step and then {steps} more", steps=steps - 1))


@check("null_component", 1.5, on="wide")
def test_null_component(student, case):
    """It is the orthogonal projection of θ onto the null space of F."""
    got, want = student(case)
    try:
        assert_close(got, want, scale=length(case.theta))
    except AssertionError:
        rule_out(
            is_near(got, want, 3e-3),
            "Close but not exact: the result is slightly off, as happens with a small penalty or constant added, a finite number of steps, or rounding.",
        )
        is_projection = abs(got @ (case.theta - got)) < 1e-9 * (case.theta @ case.theta)
        in_null_space = length(case.F @ got) < 1e-9 * length(case.F) * length(case.theta)
        rule_out(
            is_projection and in_null_space,
            "Null directions missing: θ is projected onto too little of the null space. Check that your basis is complete (a thin SVD, `full_matrices=False`, leaves directions out), and that values which are 0 up to rounding count as 0.",
        )
        rule_out(
            is_projection and length(got) > 0 and not is_near(got, case.theta),
            "Wrong subspace: this is an orthogonal projection, but not onto the null space, as happens when rows are taken for columns, or the wrong vectors are selected.",
        )
        raise
    assert_no_penalty(student.null_component, student, case)


@check("null_component", 0.5, on="tall")
def test_no_null_space(student, case):
    """Where the columns of F are independent, it is a vector of zeros."""
    assert_close(*student(case), scale=length(case.theta))
    assert_no_penalty(student.null_component, student, case)
    if case.number == 1:
        F, theta = weak_problem(case.F)
        assert_nothing_cut_off(student.null_component(F, theta), 0 * theta)


@check("null_component", 1, on="deficient")
def test_null_component_of_any_rank(student, case):
    """F need not have full rank."""
    assert_close(*student(case), scale=length(case.theta))
    assert_no_penalty(student.null_component, student, case)


@check("null_component", 0.5, on="wide", identity=True)
def test_invisible_to_the_data(student, case):
    """With p > n the result is not zero, yet F maps it to zero."""
    got, _ = student(case)
    assert length(got) > 1e-8 * length(case.theta), "It is zero, although F has a null space."
    scale = length(case.F) * length(case.theta)
    assert_close(case.F @ got, np.zeros(len(case.F)), "F times the result", scale=scale)


@check("null_component", 0.5, on="wide", identity=True)
def test_the_rest_is_in_the_row_space(student, case):
    """θ minus the result lies in the row space of F."""
    assert_in_row_space(case.theta - student(case)[0], case.F, "what is taken from θ")


@check("gd_limit", 1, on="from_zero")
def test_limit_from_zero(student, case):
    """From θ₀ = 0, the limit is the solution of smallest norm."""
    assert_limit(student, case)


@check("gd_limit", 1.5, on="wide_problem slow_problem")
def test_limit(student, case):
    """It is the exact limit from any start, however slowly descent gets there."""
    assert_limit(student, case)


@check("gd_limit", 0.5, on="tall_problem")
def test_limit_with_few_features(student, case):
    """Where the columns of F are independent, every start leads to the least-squares solution."""
    assert_close(*student(case), "the limit", scale=length(case.theta0))
    assert_no_penalty(student.gd_limit, student, case)
    if case.number == 1:
        F, theta = weak_problem(case.F)
        assert_nothing_cut_off(student.gd_limit(F, F @ theta, case.theta0), theta)


@check("gd_limit", 1, on="deficient_problem")
def test_limit_of_any_rank(student, case):
    """F need not have full rank."""
    assert_close(*student(case), "the limit")
    assert_no_penalty(student.gd_limit, student, case)


@check("gd_limit", 0.5, on="wide_problem", identity=True)
def test_limit_interpolates(student, case):
    """Where the rows of F are independent, the limit fits y exactly."""
    assert_close(case.F @ student(case)[0], case.y, "F times the limit")


@check("gd_limit", 0.5, on="wide_problem", identity=True)
def test_limit_is_nearest_the_start(student, case):
    """No θ with the same fit is nearer to θ₀: the way there is orthogonal to the null space."""
    assert_in_row_space(student(case)[0] - case.theta0, case.F, "the way from θ₀ to the limit")


@check("gd_filter", 1.5, on="descending")
def test_shares(student, case):
    """It gives the share that has been fitted along each singular direction."""
    assert_exact(*student(case), "the result", "a small constant added, an early stop, or rounding")


@check("gd_filter", 0.75, on="shuffled")
def test_shares_in_any_order(student, case):
    """The singular values may come in any order, and the shares keep that order."""
    assert_close(*student(case))


@check("gd_filter", 0.25, on="with_zero")
def test_zero_singular_value(student, case):
    """Nothing is ever fitted along a singular value of 0, and the other shares are as usual."""
    assert_close(*student(case))


@check("gd_filter", 0.25, on="unfitted")
def test_nothing_fitted_yet(student, case):
    """After 0 steps, every share is 0."""
    assert_close(*student(case), scale=1)


@check("gd_filter", 0.25, on="descending", identity=True)
def test_largest_is_fitted_first(student, case):
    """The largest singular value is fitted in full from the first step, and smaller ones lag."""
    got, _ = student(case)
    assert_close(got[0], 1, "the share along the largest singular value")
    assert 0 < got[-1] < 1, "The share along the smallest is not strictly between 0 and 1."

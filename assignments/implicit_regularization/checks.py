import numpy as np

from grader.checks import assert_close, check


def length(vector):
    return np.linalg.norm(vector)


def assert_in_row_space(vector, F, what):
    """The rows of F are independent, so a vector from their span makes them dependent."""
    assert 0 < length(vector) < np.inf, f"Expected {what} to be finite and not zero."
    stacked = np.vstack([F / length(F), vector / length(vector)])
    assert np.linalg.norm(stacked, -2) < 1e-6, f"Part of {what} lies in the null space of F."


@check("gd_least_squares", 1.5, on="early_from_zero")
def test_first_steps_from_zero(student, case):
    """From θ₀ = 0, it gives the iterate after exactly `steps` steps."""
    assert_close(*student(case), "θ")


@check("gd_least_squares", 2, on="early")
def test_first_steps(student, case):
    """From any start, it gives the iterates after 1, 2 and 5 steps."""
    assert_close(*student(case), "θ")


@check("gd_least_squares", 1, on="early_tall")
def test_first_steps_with_few_features(student, case):
    """It does so with p ≤ n too."""
    assert_close(*student(case), "θ")


@check("gd_least_squares", 1, on="late")
def test_many_steps(student, case):
    """It is still on course after hundreds of steps."""
    assert_close(*student(case), "θ")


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
    assert length(F @ after - y) < length(F @ before - y), f"Step {steps} does not lower the loss."


@check("gd_least_squares", 0.5, on="successive", identity=True)
def test_steps_add_up(student, case):
    """Running a steps, and then b more from there, is the same as running a + b."""
    F, y, theta0, steps = case.args
    if steps > 1:
        got, _ = student(case)
        partway = student.gd_least_squares(F, y, theta0, 1)
        assert not np.allclose(partway, got), f"θ is the same after 1 step as after {steps}."
        resumed = student.gd_least_squares(F, y, partway, steps - 1)
        assert_close(resumed, got, f"θ after 1 step and then {steps - 1} more")


@check("null_component", 1.5, on="wide")
def test_null_component(student, case):
    """It is the orthogonal projection of θ onto the null space of F."""
    assert_close(*student(case), scale=length(case.theta))


@check("null_component", 0.5, on="tall")
def test_no_null_space(student, case):
    """Where the columns of F are independent, it is a vector of zeros."""
    assert_close(*student(case), scale=length(case.theta))


@check("null_component", 1, on="deficient")
def test_null_component_of_any_rank(student, case):
    """F need not have full rank."""
    assert_close(*student(case), scale=length(case.theta))


@check("null_component", 0.5, on="wide", identity=True)
def test_invisible_to_the_data(student, case):
    """It is not zero, yet F maps it to zero."""
    got, _ = student(case)
    assert length(got) > 1e-8 * length(case.theta), "It is zero, although F has a null space."
    scale = length(case.F) * length(case.theta)
    assert_close(case.F @ got, np.zeros(len(case.F)), "F times the result", scale=scale)


@check("null_component", 0.5, on="wide", identity=True)
def test_the_rest_is_in_the_row_space(student, case):
    """What it takes away from θ lies in the row space of F."""
    assert_in_row_space(case.theta - student(case)[0], case.F, "what is taken from θ")


@check("gd_limit", 1, on="from_zero")
def test_limit_from_zero(student, case):
    """From θ₀ = 0, the limit is the solution of smallest norm."""
    assert_close(*student(case), "the limit")


@check("gd_limit", 1.5, on="wide_problem slow_problem")
def test_limit(student, case):
    """It is the exact limit from any start, however slowly descent gets there."""
    assert_close(*student(case), "the limit")


@check("gd_limit", 0.5, on="tall_problem")
def test_limit_with_few_features(student, case):
    """Where the columns of F are independent, every start leads to the least-squares solution."""
    assert_close(*student(case), "the limit", scale=length(case.theta0))


@check("gd_limit", 1, on="deficient_problem")
def test_limit_of_any_rank(student, case):
    """F need not have full rank."""
    assert_close(*student(case), "the limit")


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
    assert_close(*student(case))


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

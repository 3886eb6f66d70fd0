import numpy as np

from grader.checks import assert_close, check


@check("gd_least_squares", guards="test_first_steps", on="early", identity=True)
def test_closed_form(student, case):
    """Each step multiplies the distance from a solution by the same matrix."""
    F, y, theta0, steps = case.args
    solution = np.linalg.pinv(F) @ y
    contraction = np.eye(len(theta0)) - F.T @ F / np.linalg.norm(F, 2) ** 2
    want = solution + np.linalg.matrix_power(contraction, steps) @ (theta0 - solution)
    assert_close(student(case)[0], want)


@check("null_component", guards="test_null_component", on="wide", identity=True)
def test_projection_is_orthogonal(student, case):
    """The null-space part is orthogonal to the rest of θ."""
    got, _ = student(case)
    assert_close(got @ (case.theta - got), 0, scale=10 * case.theta @ case.theta)


@check("gd_limit", guards="test_limit_of_any_rank", on="deficient_problem", identity=True)
def test_gradient_vanishes(student, case):
    """Descent does not move from its limit."""
    F, y, theta0 = case.args
    got, _ = student(case)
    scale = np.linalg.norm(F) ** 2 * (np.linalg.norm(got) + np.linalg.norm(theta0))
    assert_close(F.T @ F @ got, F.T @ y, scale=scale)


@check("gd_filter", guards="test_shares", on="with_zero", identity=True)
def test_units_do_not_matter(student, case):
    """The step size adapts to F, so scaling the singular values changes no share."""
    s = case.s[:-1]
    assert_close(student.gd_filter(7 * s, case.steps), student.gd_filter(s, case.steps))

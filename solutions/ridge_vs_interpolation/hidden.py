import numpy as np

from grader.checks import assert_close, check


@check("ridge_path", guards="test_primal_equals_dual", on="tall wide", identity=True)
def test_both_closed_forms(student, case):
    """The last row solves both the p × p system and the n × n one."""
    F, y, theta = case.F, case.y, student(case)[0][-1]
    (n, p), lam = F.shape, case.lams[-1]
    assert_close(theta, np.linalg.solve(F.T @ F + n * lam * np.eye(p), y @ F), rtol=1e-4)
    assert_close(theta, np.linalg.solve(F @ F.T + n * lam * np.eye(n), y) @ F, rtol=1e-4)


@check("loo_errors", guards="test_loo", on="tall", identity=True)
def test_shortcut_equals_refits(student, case):
    """The hat-matrix shortcut gives what n separate fits do."""
    F, y, lams = case.F, case.y, case.lams
    n, p = F.shape
    # One copy of F for each fit, with the row that it leaves out set to zero.
    kept = (1 - np.eye(n))[:, :, None] * F
    systems = kept.transpose(0, 2, 1) @ kept + n * lams[:, None, None, None] * np.eye(p)
    thetas = np.linalg.solve(systems, (y @ kept)[None, :, :, None])[..., 0]
    assert_close(student(case)[0], np.mean((np.sum(thetas * F, axis=2) - y) ** 2, axis=1))


@check("loo_errors", guards="test_wide_loo", on="wide", identity=True)
def test_loo_symmetry(student, case):
    """The order of the rows does not matter, and doubling y makes each error four times as large."""
    turned = student.loo_errors(np.roll(case.F, 1, axis=0), 2 * np.roll(case.y, 1), case.lams)
    assert_close(turned, 4 * student(case)[0], rtol=1e-4)

import numpy as np

from grader.checks import assert_close, check


@check("fit_ridge", guards="test_vanishing_penalty", on="tall_ridge", identity=True)
def test_limit_is_least_squares(student, case):
    """With independent columns, the limit as λ → 0 is the least-squares solution."""
    limit = np.linalg.lstsq(case.F, case.y, rcond=None)[0]
    assert_close(student.fit_ridge(case.F, case.y, 1e-6), limit, rtol=1e-3)

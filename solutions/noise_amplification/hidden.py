import numpy as np

from grader.checks import assert_close, check


@check("noise_gains", guards="test_gains_add_up", on="tall wide", identity=True)
def test_gains_of_noise_add_up(student, case):
    """The gains add up to ‖F⁺ε‖², also where part of the noise cannot be fitted."""
    theta = np.linalg.pinv(case.F) @ case.eps
    assert_close(student(case)[0].sum(), theta @ theta)

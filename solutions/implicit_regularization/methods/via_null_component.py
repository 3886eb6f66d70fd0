import numpy as np

from ..solution import null_component


def gd_limit(F, y, theta0):
    solution = np.linalg.lstsq(F, y, rcond=None)[0]
    return solution + null_component(F, theta0 - solution)

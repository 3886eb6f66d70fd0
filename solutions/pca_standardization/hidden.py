import numpy as np

from grader.checks import assert_close, check


@check("fit_pca", guards="test_components", on="standardised", identity=True)
def test_components_diagonalise_the_correlations(student, case):
    """The components are orthonormal eigenvectors of the correlation matrix."""
    rows = student(case)[0]["components"]
    moments = rows @ np.corrcoef(case.X.T) @ rows.T
    assert_close(rows @ rows.T, np.eye(len(rows)))
    assert_close(moments, np.diag(np.diag(moments)))


@check("fit_pca", guards="test_scale", on="wide")
def test_wide_scale(student, case):
    """The number of samples makes no difference to what `scale` means."""
    got, want = student(case)
    assert_close(got["scale"], want["scale"])


@check("pca_transform", guards="test_scores_of_new_data", on="new", identity=True)
def test_one_row(student, case):
    """A row's scores do not depend on the rows that come with it."""
    got, _ = student(case)
    alone = student.pca_transform(case.X[:1], case.model, case.k)
    assert_close(alone, got[:1], scale=np.abs(got).max())

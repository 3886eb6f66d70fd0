import numpy as np

from grader.checks import assert_close, check


@check("fit_pca", guards="test_components", on="tall", identity=True)
def test_scores_are_uncorrelated(student, case):
    """Along the components, the data are uncorrelated."""
    scores = (case.X - case.X.mean(axis=0)) @ student(case)[0]["components"].T
    moments = scores.T @ scores
    assert_close(moments, np.diag(np.diag(moments)))


@check("min_principal_cosine", guards="test_cosine_of_any_bases", on="skewed", identity=True)
def test_symmetry(student, case):
    """The order of the two subspaces does not matter."""
    assert_close(student.min_principal_cosine(case.B, case.A), student(case)[0])


@check("explained_variance_ratio", guards="test_ratios", on="spectra")
def test_zero_eigenvalue(student, case):
    """An eigenvalue of zero has a share of zero, and changes no other."""
    got = student.explained_variance_ratio(np.append(case.eigvals, 0))
    assert_close(got, np.append(student(case)[1], 0))

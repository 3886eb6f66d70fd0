import numpy as np

from grader.checks import assert_close, assert_same_axes, assert_same_span, check, rule_out

from .._asserts import assert_axes, assert_wide_axes


@check("fit_pca", 1)
def test_mean(student, case):
    """`mean` is the average of the rows."""
    got, want = student(case)
    assert_close(got["mean"], want["mean"], "`mean`")


@check("fit_pca", 1.5, on="tall rescaled tied")
def test_eigenvalues(student, case):
    """`eigvals` are the variances along the principal axes, with divisor n, largest first."""
    got, want = student(case)
    assert_close(got["eigvals"], want["eigvals"], "`eigvals`")


@check("fit_pca", 2.5, on="tall rescaled")
def test_components(student, case):
    """Row j of `components` is the j-th principal axis, with either sign."""
    got, want = student(case)
    assert_axes(got["components"], want["components"])


@check("fit_pca", 0.5, on="tied")
def test_ties(student, case):
    """Where the top two eigenvalues tie, the top two components span their plane."""
    got, want = student(case)
    assert_same_span(got["components"][:2], want["components"][:2], "the top two components")


@check("fit_pca", 1, on="wide")
def test_wide_components(student, case):
    """With n ≤ d there are n components, and all but the last are the principal axes."""
    assert_wide_axes(*student(case))


@check("fit_pca", 0.5, on="wide")
def test_wide_eigenvalues(student, case):
    """With n ≤ d, `eigvals` holds the variances along n axes, the last of which is zero."""
    got, want = student(case)
    assert_close(got["eigvals"], want["eigvals"], "`eigvals`")


@check("fit_pca", 0.5, on="tall", identity=True)
def test_orthonormal(student, case):
    """The rows of `components` are orthonormal."""
    rows = student(case)[0]["components"]
    assert_close(rows @ rows.T, np.eye(len(rows)), "the inner products of the rows")


@check("fit_pca", 0.5, on="tall", identity=True)
def test_eigenpairs(student, case):
    """Each component v and its eigenvalue λ satisfy Cv = λv, for the covariance C."""
    got, _ = student(case)
    rows, values = got["components"], got["eigvals"]
    assert np.abs(rows).max() > 0, "An eigenvector cannot be zero."
    assert_close(values[:, None] * rows, rows @ np.cov(case.X.T, bias=True), "λv")


@check("fit_pca", 0.5, on="tall", identity=True)
def test_total_variance(student, case):
    """The eigenvalues add up to the total variance of the columns."""
    got, _ = student(case)
    assert_close(got["eigvals"].sum(), case.X.var(axis=0).sum(), "the sum of `eigvals`")


@check("fit_pca", 0.5, on="rescaled", identity=True)
def test_shift(student, case):
    """Shifting the data moves the mean along, and leaves the eigenvalues as they were."""
    got, _ = student(case)
    shifted = student.fit_pca(case.X + case.X[0])
    assert_close(shifted["mean"], got["mean"] + case.X[0], "`mean` after the shift")
    assert_close(shifted["eigvals"], got["eigvals"], "`eigvals` after the shift")


@check("fit_pca", 1, on="rescaled", identity=True)
def test_rotation(student, case):
    """Rotating the data rotates the components with it."""
    rows = student(case)[0]["components"]
    turn = np.eye(rows.shape[1])
    turn[:2, :2] = [[0.6, 0.8], [-0.8, 0.6]]
    assert np.abs(rows).max() > 0, "A component cannot be zero."
    assert_same_axes(student.fit_pca(case.X @ turn)["components"], rows @ turn, "`components`")


@check("explained_variance_ratio", 1.5)
def test_ratios(student, case):
    """Each ratio is that eigenvalue's share of the total."""
    assert_close(*student(case))


@check("explained_variance_ratio", 0.5, identity=True)
def test_ratios_add_up(student, case):
    """The ratios add up to 1, fall as the eigenvalues do, and halve when each comes twice."""
    got, _ = student(case)
    assert_close(got.sum(), 1, "their sum")
    assert got[0] > got[-1], "The first ratio is not larger than the last."
    twice = student.explained_variance_ratio(case.eigvals.repeat(2))
    assert_close(twice, got.repeat(2) / 2, "the ratios with each eigenvalue repeated")


@check("k_for_threshold", 2, on="partway")
def test_threshold(student, case):
    """k is the fewest components that explain at least the threshold."""
    assert_close(*student(case), "k")


@check("k_for_threshold", 0.75, on="exact")
def test_threshold_met_exactly(student, case):
    """A threshold that is met exactly, such as 1, needs no further component."""
    assert_close(*student(case), "k")


@check("k_for_threshold", 0.25, on="exact")
def test_threshold_of_one(student, case):
    """A threshold of 1 keeps every component, even where the shares add up to 0.9999999999999999."""
    if case.threshold == 1:
        assert_close(*student(case), "k")
        eigvals = np.array([7.8, 5.3, 4.6, 3.4, 3.3, 3.0, 2.9, 1.9, 0.5])
        rule_out(
            not np.array_equal(student.k_for_threshold(eigvals, 1.0), len(eigvals)),
            "Threshold never reached: rounding can leave the last cumulative share just below 1. "
            "All the components together always reach the threshold.",
        )


@check("k_by_gap", 2)
def test_gap(student, case):
    """k counts the eigenvalues before the largest ratio between neighbours."""
    assert_close(*student(case), "k")


@check("min_principal_cosine", 1, on="orthonormal lines")
def test_cosine_of_orthonormal_bases(student, case):
    """For orthonormal bases, it is the cosine of the largest principal angle."""
    assert_close(*student(case))


@check("min_principal_cosine", 1.5, on="skewed")
def test_cosine_of_any_bases(student, case):
    """For bases that are not orthonormal, it is the cosine of the largest principal angle."""
    assert_close(*student(case))


@check("min_principal_cosine", 0.5, on="skewed", identity=True)
def test_only_spans_matter(student, case):
    """Two bases of one subspace give 1, and bases of different subspaces give less."""
    assert student(case)[0] < 0.99, "Different subspaces came out as the same."
    assert_close(student.min_principal_cosine(case.A, case.A.cumsum(axis=1)), 1)

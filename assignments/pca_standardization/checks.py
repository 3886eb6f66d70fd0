import numpy as np

from grader.checks import assert_close, assert_same_axes, check, rule_out

from .._asserts import assert_axes, assert_scores_of_new_data, assert_wide_axes


def varies(X):
    return np.array([len(set(column)) > 1 for column in X.T])


@check("fit_pca", 1, on="standardised raw")
def test_mean(student, case):
    """`mean` is the average of the rows as they were given."""
    got, want = student(case)
    assert_close(got["mean"], want["mean"], "`mean`")


@check("fit_pca", 1, on="standardised")
def test_scale(student, case):
    """When standardising, `scale` holds the columns' standard deviations, with divisor n."""
    got, want = student(case)
    assert_close(got["scale"], want["scale"], "`scale`")


@check("fit_pca", 1, on="standardised")
def test_eigenvalues(student, case):
    """`eigvals` are the variances of the standardised data along their axes, largest first."""
    got, want = student(case)
    assert_close(got["eigvals"], want["eigvals"], "`eigvals`")


@check("fit_pca", 1.5, on="standardised")
def test_components(student, case):
    """Row j of `components` is the j-th axis of the standardised data, with either sign."""
    got, want = student(case)
    assert_axes(got["components"], want["components"])


@check("fit_pca", 0.5, on="raw")
def test_raw_scale(student, case):
    """Without standardising, `scale` is d ones."""
    got, want = student(case)
    assert_close(got["scale"], want["scale"], "`scale`")


@check("fit_pca", 0.5, on="raw")
def test_raw_eigenvalues(student, case):
    """Without standardising, `eigvals` are those of the covariance, with divisor n."""
    got, want = student(case)
    assert_close(got["eigvals"], want["eigvals"], "`eigvals`")


@check("fit_pca", 0.75, on="raw")
def test_raw_components(student, case):
    """Without standardising, `components` are the axes of the centred data."""
    got, want = student(case)
    assert_axes(got["components"], want["components"])


@check("fit_pca", 0.25, on="raw", identity=True)
def test_default(student, case):
    """By default it does not standardise, so the eigenvalues depend on the units."""
    got, by_default = student(case)[0]["eigvals"], student.fit_pca(case.X)["eigvals"]
    rule_out(
        not np.allclose(by_default, got, equal_nan=True),
        "`standardize` has the wrong default: leaving it out should be the same as passing False.",
    )
    doubled = student.fit_pca(2 * case.X)["eigvals"]
    assert not np.allclose(doubled, got), "Doubling the data left the eigenvalues as they were."


@check("fit_pca", 0.5, on="constant")
def test_constant_scale(student, case):
    """A constant column has a scale of 1."""
    scale = student(case)[0]["scale"][~varies(case.X)]
    assert_close(scale, np.ones(len(scale)), "the scales of the constant columns")


@check("fit_pca", 0.5, on="constant")
def test_constant_eigenvalues(student, case):
    """Each constant column adds an eigenvalue of 0, and changes no other."""
    got, want = student(case)
    assert_close(got["eigvals"], want["eigvals"], "`eigvals`")


@check("fit_pca", 0.5, on="constant")
def test_constant_components(student, case):
    """With a constant column, the axes that have variance are right, and keep all d entries."""
    got, want = student(case)
    count = varies(case.X).sum()
    assert_same_axes(got["components"][:count], want["components"][:count], "`components`")


@check("fit_pca", 0.5, on="wide")
def test_wide_components(student, case):
    """With n ≤ d there are n components, and all but the last are the principal axes."""
    assert_wide_axes(*student(case))


@check("fit_pca", 0.5, on="wide")
def test_wide_eigenvalues(student, case):
    """With n ≤ d, `eigvals` holds the variances along n axes, the last of which is zero."""
    got, want = student(case)
    assert_close(got["eigvals"], want["eigvals"], "`eigvals`")


@check("fit_pca", 0.5, on="standardised", identity=True)
def test_units(student, case):
    """A change of units changes `scale`, and leaves the standardised eigenvalues as they were."""
    got, _ = student(case)
    units = np.arange(2.0, 2 + case.X.shape[1]) ** 2
    other = student.fit_pca(case.X * units, True)
    assert_close(other["eigvals"], got["eigvals"], "`eigvals` in other units")
    assert_close(other["scale"] / units, got["scale"], "`scale`, converted back,")
    assert np.ptp(got["eigvals"]) > 0, "The eigenvalues are all the same."


@check("fit_pca", 0.5, on="standardised constant", identity=True)
def test_total_variance(student, case):
    """The standardised eigenvalues add up to the number of columns that are not constant."""
    assert_close(student(case)[0]["eigvals"].sum(), varies(case.X).sum(), "the sum of `eigvals`")


@check("pca_transform", 1, on="new")
def test_scores_of_new_data(student, case):
    """New data are scored with the model's own mean, scale and components."""
    assert_scores_of_new_data(*student(case))


@check("pca_transform", 1, on="training")
def test_scores_of_training_data(student, case):
    """On the data that the model was fitted to, column j holds the scores on component j."""
    assert_close(*student(case), "the scores")


@check("pca_transform", 1, on="unscaled")
def test_scores_without_scaling(student, case):
    """Where the model's scale is all ones, the data are only centred."""
    assert_close(*student(case), "the scores")


@check("pca_transform", 0.5, on="few_components none")
def test_scores_at_the_edges(student, case):
    """The scores are right with fewer components than features, and k = 0 gives the shape (n, 0)."""
    assert_close(*student(case), "the scores")


@check("pca_transform", 0.5, on="training", identity=True)
def test_scores_are_uncorrelated(student, case):
    """On the training data the scores are uncorrelated, and their variances are the eigenvalues."""
    covariance = np.cov(student(case)[0].T, bias=True)
    assert_close(covariance, np.diag(case.model["eigvals"][: case.k]), "their covariance")


@check("factor_r2", 1.5, on="offset")
def test_r2(student, case):
    """Each R² is that of a regression with an intercept, whatever the means of F and Z are."""
    assert_close(*student(case), "R²")


@check("factor_r2", 1, on="centred")
def test_r2_of_centred_data(student, case):
    """For centred F and Z, each R² is the share of that column's variance that F explains."""
    assert_close(*student(case), "R²")


@check("factor_r2", 0.5, on="one_column")
def test_r2_of_one_column(student, case):
    """With one column in F and one in Z, the result holds the right R², in the shape (1,)."""
    assert_close(*student(case), "R²")


@check("factor_r2", 0.5, on="centred", identity=True)
def test_affine_map(student, case):
    """An invertible affine map of F changes no R², but reordering its rows does."""
    got, _ = student(case)
    mapped = student.factor_r2(3 * case.F.cumsum(axis=1) - 2, case.Z)
    assert_close(mapped, got, "R² after the map", scale=1)
    reordered = student.factor_r2(case.F[::-1], case.Z)
    assert not np.allclose(reordered, got), "Reordering the rows of F changed nothing."


@check("factor_r2", 0.5, on="centred", identity=True)
def test_perfect_fit(student, case):
    """R² is 1 for a linear function of F, and less for anything else."""
    assert np.all(student(case)[0] < 0.99), "A noisy column came out as perfectly explained."
    got = student.factor_r2(case.F, case.F.cumsum(axis=1)[:, 1:])
    assert_close(got, np.ones(case.F.shape[1] - 1), "R² of a perfect fit")


@check("dominant_feature", 1, on="positive")
def test_dominant_feature(student, case):
    """The result is the index, from 0, of the largest loading in the given component."""
    assert_close(*student(case), "the index")


@check("dominant_feature", 0.5, on="negative")
def test_negative_loading(student, case):
    """A loading counts by its size, whatever its sign."""
    assert_close(*student(case), "the index")


@check("dominant_feature", 0.5, on="default")
def test_first_component_by_default(student, case):
    """By default, the result is the dominant feature of the first component."""
    assert_close(*student(case), "the index")

import numpy as np

from grader.checks import assert_close, check


@check("pca_transform", guards="test_scores_of_training_data", on="training", identity=True)
def test_captured_plus_error(student, case):
    """The variance captured and the error of the reconstruction add up to the total variance."""
    scores, centred = student(case)[0], case.X - case.model["mean"]
    residual = centred - scores @ case.model["components"][: case.k]
    assert_close(np.sum(scores**2) + np.sum(residual**2), np.sum(centred**2))
    assert np.any(scores), "Nothing is captured."


@check(
    "pca_reconstruct", guards="test_reconstruction_of_training_data", on="training", identity=True
)
def test_error_for_every_k(student, case):
    """The training error is the sum of the discarded eigenvalues, whichever k is kept."""
    X, eigvals = case.X, case.model["eigvals"]
    # k = 0 has points of its own.
    for k in range(1, len(eigvals) + 1):
        error = np.sum((X - student.pca_reconstruct(X, case.model, k)) ** 2) / len(X)
        assert_close(error, eigvals[k:].sum(), scale=eigvals.sum())


@check("pca_reconstruct", guards="test_idempotent", on="new", identity=True)
def test_own_reconstruction_is_fixed(student, case):
    """The function leaves its own reconstruction as it is, though it does change X."""
    once, _ = student(case)
    assert not np.allclose(once, case.X), "Nothing is left out."
    assert_close(student.pca_reconstruct(once, case.model, case.k), once)


@check("reconstruction_error", guards="test_error", identity=True)
def test_no_error(student, case):
    """A perfect reconstruction has no error."""
    assert_close(student.reconstruction_error(case.X, case.X), 0, scale=np.max(case.X**2))

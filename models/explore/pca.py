"""Principal components, after Analytical Methods Committee Technical Brief 100 (2020)."""

from dataclasses import dataclass

import numpy as np

from models.spectrum import Floats

MOST_COMPONENTS = 10
WHOLE_UP_TO = 1200  # rows of a matrix: up to here, all its eigenvectors take less time than importing scipy for ten


@dataclass(frozen=True, eq=False)
class Components:
    variances: Floats  # eigenvalues of the covariance matrix, largest first
    shares: Floats  # of the total variance
    scores: Floats  # objects by components
    loadings: Floats  # variables by components, each of unit length

    @property
    def names(self) -> list[str]:
        return [f"PC{number + 1}" for number in range(len(self.variances))]


def standardised(values: Floats) -> Floats:
    """Each variable with mean 0 and standard deviation 1. One that never varies is 0."""
    deviations = np.where(np.ptp(values, axis=0) > 0, values.std(axis=0, ddof=1), np.inf)
    scaled: Floats = (values - values.mean(axis=0)) / deviations
    return scaled


def principal_components(values: Floats) -> Components:
    """From the smaller of the two cross-product matrices. Each loading's largest element is positive."""
    centred = values - values.mean(axis=0)
    wide = centred.shape[0] < centred.shape[1]
    products = centred @ centred.T if wide else centred.T @ centred
    total = np.trace(products)
    squares, vectors = _largest_eigenpairs(products)
    real = np.flatnonzero(squares > 1e-14 * total)[::-1]  # the rest is rounding error
    squares, vectors = squares[real], vectors[:, real]
    loadings = centred.T @ vectors / np.sqrt(squares) if wide else vectors
    loadings *= np.sign(loadings[np.abs(loadings).argmax(axis=0), np.arange(len(real))])
    return Components(squares / (len(values) - 1), squares / total, centred @ loadings, loadings)


def _largest_eigenpairs(products: Floats) -> tuple[Floats, Floats]:
    """In ascending order."""
    if len(products) <= WHOLE_UP_TO:
        squares, vectors = np.linalg.eigh(products)
        return squares[-MOST_COMPONENTS:], vectors[:, -MOST_COMPONENTS:]
    from scipy.linalg import eigh

    return eigh(products, subset_by_index=(len(products) - MOST_COMPONENTS, len(products) - 1))

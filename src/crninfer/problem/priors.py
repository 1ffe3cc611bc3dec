"""Priors on θ: normal or Laplace, on a parameter or on its logarithm."""

import numpy as np

from crninfer.compiled.jit import inline

CENTRE, PRECISION, LOGARITHMIC, LAPLACE, TILT, PRIOR_COLUMNS = range(6)  # of a row; see `Prior`
_KINK = 1e-3  # of its width, within which Laplace's peak counts as curved


@inline
def absolute_curvature(distance: float) -> float:
    """That of the parabola which touches |distance| from above, so that Newton's steps settle on the peak."""
    return 1 / max(abs(distance), _KINK)


@inline
def prior_terms(prior: np.ndarray, j: int, x: float) -> tuple[float, float, float]:
    """The deviance of row j at x, and the slope and Gauss-Newton curvature of half of that."""
    u, inner = (np.log(x), 1 / x) if prior[j, LOGARITHMIC] else (x, 1.0)
    scale = np.sqrt(prior[j, PRECISION])
    z, tilt = scale * (u - prior[j, CENTRE]), prior[j, TILT]
    cost, slope, bend = (
        (2 * abs(z), np.sign(z), absolute_curvature(z)) if prior[j, LAPLACE] else (z * z, z, 1.0)
    )
    return cost + 2 * tilt * u, (slope * scale + tilt) * inner, bend * (scale * inner) ** 2

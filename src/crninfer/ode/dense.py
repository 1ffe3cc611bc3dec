"""The state within a step that either integrator has just taken."""

import numpy as np

from crninfer.compiled.jit import inline
from crninfer.compiled.lanes import combine

# Dormand and Prince's weights of the stages, and their continuous extension (Hairer, Nørsett and Wanner, II.6).
FIFTH_ORDER = np.array([35 / 384, 0, 500 / 1113, 125 / 192, -2187 / 6784, 11 / 84, 0])
_BULGE = np.array(
    [
        -12715105075 / 11282082432,
        0,
        87487479700 / 32700410799,
        -10690763975 / 1880347072,
        701980252875 / 199316789632,
        -1453857185 / 822651844,
        69997945 / 29380423,
    ]
)
_FIRST, _LAST = np.eye(7)[[0, 6]]
_DENSE = np.array([FIFTH_ORDER, _FIRST - FIFTH_ORDER, 2 * FIFTH_ORDER - _FIRST - _LAST, _BULGE])


@inline
def interpolate(
    order: int, u: float, h: float, weights: np.ndarray, work: np.ndarray, target: np.ndarray, row: int
) -> None:
    """target[row] = the state `u` steps on from work[0]. `order` is that of the stiff method, or else 0."""
    weights[0] = 1.0
    for j in range(order):
        weights[j + 1] = weights[j] * (u + j) / (j + 1)
    for j in range(0 if order else 7):
        inner = _DENSE[1, j] + u * (_DENSE[2, j] + (1 - u) * _DENSE[3, j])
        weights[j + 1] = h * u * (_DENSE[0, j] + (1 - u) * inner)
    combine(target, row, weights, work, order + 1 if order else 8)

"""Sparsity penalties on a rate constant (Foo, Zanca, Flegg and Siekmann, arXiv 2505.15653)."""

from typing import NamedTuple

import numpy as np

from crninfer.compiled.jit import kernel
from crninfer.errors import InputError, require_choice

PENALTIES = ("l1", "log-l1", "approx-l0", "horseshoe")
_L1, _LOG_L1, _APPROX_L0, _HORSESHOE = range(4)
SMALLEST, LARGEST = 1e-10, 100.0  # the published bounds on a constant


class Penalty(NamedTuple):
    """pen(k + shift). A shift rounds off the cusp at zero, so that constants can leave it."""

    kind: int = _L1
    strength: float = 0.0
    shift: float = 0.0


def make_penalty(name: str, strength: float | None, n_values: int) -> Penalty:
    """The named penalty, at its published strength unless one is given."""
    require_choice("penalty", name, PENALTIES)
    kind = PENALTIES.index(name)
    if strength is not None and not 0 < strength < np.inf:
        raise InputError(f"strength must be a positive number, not {strength}.")
    return Penalty(kind, float(strength or (20.0, 1.0, np.log(n_values), 20.0)[kind]))


@kernel
def penalise(penalty: Penalty, k: float) -> tuple[float, float]:
    """The penalty's value and slope at k."""
    x, strength = max(k + penalty.shift, SMALLEST), penalty.strength
    if penalty.kind == _L1:
        return strength * x, strength
    if penalty.kind == _LOG_L1:
        return strength * np.log(x / SMALLEST), strength / x
    if penalty.kind == _APPROX_L0:
        return strength * x**0.1, 0.1 * strength * x**-0.9
    inner = np.log1p(1 / (strength * x) ** 2)
    return -np.log(inner), 2 / (x * (1 + (strength * x) ** 2) * inner)

"""When a solve that has no end has come to rest."""

import numpy as np

from crninfer.compiled.jit import inline
from crninfer.ode.control import Control
from crninfer.ode.events import awaited
from crninfer.ode.rates import System, fastest_rate

# A steady inflow piles up until rounding hides it beside the fastest flux, near 1e16 times that flux's lifetime.
# Slow decay can take as long, but does not end so far above the scale on which the tolerance was set.
_LIFETIMES, _PILED_UP = 1e14, 1e12


@inline
def at_rest(system: System, control: Control, work: np.ndarray, t: float, h: float, bend: float) -> bool:
    """At work[0], whose last step made the change work[1]. `bend` is the second difference over the tolerance.

    Sensitivities need only stop bending. Where a total is conserved by reactions that cancel, the sensitivity to
    any one of them grows for ever, and that to the parameter which they share is still right.
    """
    n, ahead, change, height = system.table.n_species, max(t, control.horizon) / h, 0.0, 0.0
    for i in range(n):
        change += (work[1, i] / (control.atol[i] + control.rtol * abs(work[0, i]))) ** 2
        height = max(height, abs(work[0, i]) * control.rtol / control.atol[i])
    if not (np.sqrt(change / n) * ahead < 1 and bend * ahead**2 < 1):
        return False
    return not (awaited(system, t, work) or (height > _PILED_UP and t * fastest_rate(system) > _LIFETIMES))

"""What both integrators share: tolerances, statuses and the measure of a step's error."""

from typing import NamedTuple

import numpy as np

from crninfer.compiled.jit import inline
from crninfer.compiled.lanes import LANES, fma, load, padded, splat, times, total
from crninfer.ode.rates import System

DONE, TOO_MANY_STEPS, BLEW_UP, SWITCH, BAD_INPUT, CROSSED = range(6)
AUTO, EXPLICIT, STIFF = range(3)

# Sensitivities are held to ten times the tolerance. They then limit the step only where the
# concentrations cannot, such as in a run that starts at equilibrium.
_SENSITIVITY_SLACK = 10.0

# The least step, over the time. Under a negative order n the last 1e-8 of a reactant goes in 1e-8^(1 - n) of the
# time, which the clock cannot resolve. This lets the state step through that instant, for n down to about -6.
_FORMULA_STEP = 1e-60


class Control(NamedTuple):
    rtol: float
    atol: np.ndarray  # [species]
    ceiling: float  # a concentration beyond this has blown up
    max_steps: int
    method: int
    horizon: float = (
        1.0  # a state is at rest once it would not change over this time, nor over the time so far
    )


class Position(NamedTuple):
    """How far a solve has come."""

    status: int
    t: float
    h: float  # the next step to try
    filled: int  # rows of output written
    steps: int  # tried, rejected ones too


@inline
def error_ratio(
    n: int, control: Control, sizes: np.ndarray, work: np.ndarray, error: int, old: int, new: int
) -> float:
    """The root mean square of work[error] over the tolerance, for a step from work[old] to work[new].

    `sizes` [width] is each parameter's size, which turns a sensitivity into a concentration.
    """
    offset, width, size = padded(n), len(sizes), work.shape[1]
    state = sensitivity = 0.0
    for i in range(n):
        allowed = control.atol[i] + control.rtol * max(abs(work[old, i]), abs(work[new, i]))
        state += (work[error, i] / allowed) ** 2
        if width:
            errors = values = splat(0.0)
            for p in range(0, width, LANES):
                at = offset + i * width + p
                e = times(load(work, error * size + at), load(sizes, p))
                s = times(load(work, new * size + at), load(sizes, p))
                errors, values = fma(e, e, errors), fma(s, s, values)
            sensitivity += total(errors) / (allowed**2 + control.rtol**2 * total(values))
    if not state + sensitivity < 1e300:
        return 1e150
    return np.sqrt(max(state, sensitivity / _SENSITIVITY_SLACK**2) / n)


@inline
def obstacle(system: System, control: Control, work: np.ndarray, t: float, h: float, steps: int) -> int:
    """Why a solve at work[0] cannot go on, or DONE if it can."""
    for i in range(system.table.n_species):
        if not abs(work[0, i]) <= control.ceiling:
            return BLEW_UP
    if not h > (_FORMULA_STEP if len(system.table.steps) else 4e-16) * t:
        return BLEW_UP
    return TOO_MANY_STEPS if steps >= control.max_steps else DONE

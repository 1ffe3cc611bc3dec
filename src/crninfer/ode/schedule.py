"""What is done to a run from outside: inputs that change in time, and additions. Times count from its start."""

import numpy as np

from crninfer.compiled.jit import inline, loop
from crninfer.data.additions import FILLING, FLOW, KEPT, VOLUME, WHEN
from crninfer.ode.formulas import INPUT, WORK_ROWS

STEADY = np.empty((0, 0))  # the course, or the additions, of a run that has none

# The rows of a work array, after those in which formulas work. Each but STAGE is by input or by species.
DRIFT, STAGE, INFLOW, RISE, SOURCE, STOCK, SCHEDULE_ROWS = range(WORK_ROWS, WORK_ROWS + 7)
DILUTION = KEPT  # its place in STAGE, which holds the present row of the additions


@loop
def set_time(course: np.ndarray, elapsed: float, work: np.ndarray) -> None:
    """The inputs that change in time, and their slopes. They are linear between the knots, and level after the last."""
    now, low, high = course[0, 0] + elapsed, 0, len(course) - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if course[middle, 0] <= now else (low, middle)
    share = min(max((now - course[low, 0]) / (course[high, 0] - course[low, 0]), 0.0), 1.0) if high else 0.0
    work[INPUT, 0], work[DRIFT, 0] = now, 1.0
    for j in range(1, course.shape[1]):
        rise = course[high, j] - course[low, j]
        work[INPUT, j] = course[low, j] + share * rise
        work[DRIFT, j] = rise / (course[high, 0] - course[low, 0]) if 0 < share < 1 else 0.0


@inline
def set_flow(elapsed: float, n: int, work: np.ndarray) -> None:
    """The feeds add STOCK · SOURCE − DILUTION · x to dx/dt."""
    volume = work[STAGE, VOLUME] + work[STAGE, FILLING] * (elapsed - work[STAGE, WHEN])
    work[STAGE, DILUTION] = work[STAGE, FLOW] / volume
    for i in range(n):
        work[SOURCE, i] = work[INFLOW, i] / volume + work[RISE, i]

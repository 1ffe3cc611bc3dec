"""The objective and the chance that the limits hold, over pairs of values around the best run."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.interpolate import pchip_interpolate

from crninfer.network.expressions import TIME
from crninfer.planning.optimise.goal import Goal, expected
from crninfer.planning.optimise.search import Cube
from crninfer.results.draws import Draws

MOST_SLICES = 4
# Times come free with a solve, and every other value takes a solve of each draw.
_TIMES, _LEVELS, _PAIRED_LEVELS = 60, 15, 9
_PIXELS = 120


class Slice(NamedTuple):
    across: str
    up: str
    x: np.ndarray
    y: np.ndarray
    objective: np.ndarray  # [y, x]
    probability: np.ndarray  # [y, x]


def slices(goal: Goal, draws: Draws, best: np.ndarray) -> Iterator[Slice]:
    """Each free value against the last of them, which is time if that is free. `best` ends with its time."""
    cube, names, clock = Cube.of(goal.space), (*goal.space.names, TIME), len(best) - 1
    free = cube.free.tolist()
    across = free[-1] if len(free) > 1 else clock

    def levels(i: int, count: int) -> np.ndarray:
        return cube.along(i, np.linspace(0, 1, count))

    def outcomes(changes: dict[int, float], times: np.ndarray) -> np.ndarray:
        return goal.outcomes(
            draws.solved, np.array([changes.get(i, x) for i, x in enumerate(best[:-1])]), times
        )

    for up in [i for i in free if i != across][:MOST_SLICES]:
        if across == clock:
            x, y = course_times(goal), levels(up, _LEVELS)
            rows = [outcomes({up: value}, x) for value in y]
        else:
            x, y = levels(across, _PAIRED_LEVELS), levels(up, _PAIRED_LEVELS)
            rows = [np.hstack([outcomes({up: b, across: a}, best[-1:]) for a in x]) for b in y]
        yield Slice(names[across], names[up], *_refined(goal, x, y, np.stack(rows, axis=1)))


def _refined(goal: Goal, x: np.ndarray, y: np.ndarray, outcomes: np.ndarray) -> tuple[np.ndarray, ...]:
    """The chance can jump between two levels, so it is counted after each draw's slack has been interpolated."""
    fine_x, fine_y = (np.linspace(a[0], a[-1], _PIXELS) for a in (x, y))

    def spread(values: np.ndarray) -> np.ndarray:
        return pchip_interpolate(x, pchip_interpolate(y, values, fine_y, axis=-2), fine_x, axis=-1)

    holds, objective = np.ones((len(outcomes), _PIXELS, _PIXELS), bool), expected(outcomes[..., 0])
    for slack in np.moveaxis(goal.slack(outcomes), -1, 0):
        most = np.abs(slack[np.isfinite(slack)]).max(initial=1e-300)
        holds &= spread(slack.clip(-most, most) / most) >= 0
    lacking = spread(np.isnan(objective).astype(float)) > 0
    return fine_x, fine_y, np.where(lacking, np.nan, spread(np.nan_to_num(objective))), holds.mean(axis=0)


def course_times(goal: Goal) -> np.ndarray:
    """Over the range of time, or up to it if it is fixed."""
    low, high = goal.space.span
    low *= low < high
    return low + (high - low) * np.linspace(0, 1, _TIMES) ** 2

"""Whether a given mechanism is fitted to whole runs, or to runs that are cut at their jumps."""

from collections.abc import Callable, Iterable

import numpy as np

from crninfer.data.screening import Jump
from crninfer.parallel import Workers
from crninfer.problem.pose import Measurements
from crninfer.reporting.result import Result


def _follows(result: Result, jumps: Iterable[Jump]) -> bool:
    """Whether the model makes at least half of each jump itself."""
    for jump in jumps:
        run = result.data.runs[jump.run]
        seen = (
            np.diff(run.values[np.searchsorted(run.times, [jump.before, jump.after])], axis=0)[0]
            / result.data.scale
        )
        made = np.diff(
            result.roll(result.best, np.array([jump.before, jump.after]), jump.run, measured=True).values,
            axis=0,
        )[0]
        if np.nansum((made / result.data.scale - seen) ** 2) > np.nansum(seen**2) / 4:
            return False
    return True


def whole_or_cut(
    fitted: Callable[[Measurements, Workers], Result], measured: Measurements, threads: Workers, may_cut: bool
) -> Result:
    """Runs are cut at their jumps, unless the mechanism follows those and so has explained them."""
    result = fitted(measured, threads)
    cut = measured.cut_at_jumps() if may_cut else measured
    return fitted(cut, threads) if cut.jumps and not _follows(result, cut.jumps) else result

"""Whether the first rows are the amounts that were charged, and not measurements."""

import numpy as np

from crninfer.data.dataset import Dataset

_TRACE = 0.1  # of a column's range; less may be a blank's reading
_MOSTLY = 0.6  # of the starts; one measurement in ten is round by chance, and a few recur
_CALCULATED = 1e5  # units of the last digit in a column's range
_MOST_PLACES = 12


def _decimals(values: np.ndarray) -> np.ndarray:
    """How many places each was written with."""
    places = np.arange(_MOST_PLACES)
    shifted = values[:, None] * 10.0**places
    return (np.abs(shifted - np.round(shifted)) > 1e-12 * shifted).sum(axis=1)


def starts_are_typed(data: Dataset) -> bool:
    """Whether most amounts at time 0 recur exactly in another run, or are rounder than the later values.

    An instrument that sees no peak reports zero every time. So zeros count only in a column that has more digits
    than a reading, and was calculated from the start.
    """
    firsts = np.array([run.measured[0] for run in data.runs])
    if len(firsts) < 2 or any(run.times[0] != 0 for run in data.runs) or not (firsts >= 0).all():
        return False
    later, signs = np.concatenate([run.measured[1:] for run in data.runs]), list[bool]()
    for column, rest, scale in zip(firsts.T, later.T, data.scale):
        amounts, rest = column[column > _TRACE * scale], rest[rest > 0]
        digits = np.median(_decimals(rest)) if len(rest) else 0
        zeros = np.count_nonzero(column == 0) >= min(len(column), max(3, len(column) / 2))
        if zeros and scale * 10.0**digits > _CALCULATED:
            return True
        recurs = (amounts[:, None] == amounts).sum(axis=1) > 1
        signs += [*(recurs | (_decimals(amounts) < digits))]
    return len(signs) > 1 and bool(np.mean(signs) >= _MOSTLY)

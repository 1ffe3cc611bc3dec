"""How each run began: the values that were held, and those that were fitted, with their intervals."""

from collections.abc import Sequence

import numpy as np

from crninfer.reporting.tables import TextTable, in_one_cell
from crninfer.reporting.wording import number, with_unit
from crninfer.results.columns import stated_signals
from crninfer.results.predict import Z_95
from crninfer.results.record import Quantity, Record

_ACROSS, _MOST = 5, 30  # species in one table, which fill a printed page's width; and in all of them


def initial_sd(record: Record) -> np.ndarray:
    """[run, species] Zero where a value was held, or the method gives no interval."""
    spread, count = record.best.spread, len(record.species)
    if spread is None:
        return np.zeros_like(record.best.initial)
    return np.sqrt((spread.runs[..., :count] ** 2).sum(axis=0) + (spread.own[..., :count] ** 2).sum(axis=1))


def _suspect(record: Record) -> list[bool]:
    """[species] The spread leaves out any change that the data cannot see.

    So where some constant is free, a species that no column gives directly may be as free, whatever its sd.
    """
    signals, settled = stated_signals(record), record.best.settled
    return [name not in signals and not settled for name in record.species]


def initial_tables(record: Record, runs: Sequence[int]) -> list[TextTable]:
    """A row for each of these runs, and a table for every few species."""
    data, initial, sd, suspect = record.data, record.best.initial, initial_sd(record), _suspect(record)
    given = np.full(initial.shape, np.nan) if record.given_initial is None else record.given_initial

    def cell(run: int, i: int) -> str:
        value, half, known = float(initial[run, i]), Z_95 * float(sd[run, i]), np.isfinite(given[run, i])
        if not half:
            return number(value, 4) + " (given)" * bool(known and value == given[run, i])
        if (suspect[i] and not known) or half > max(initial.max(), data.scale.max()):
            return f"{number(value)} (not determined)"
        return in_one_cell(Quantity("", value, max(value - half, min(value, 0.0)), value + half))

    count, tables = min(len(record.species), _MOST), []
    for first in range(0, count, _ACROSS):
        shown = range(first, min(first + _ACROSS, count))
        headings = ["Run", with_unit("Time", data.time_unit), *(record.species[i] for i in shown)]
        rows = [
            (
                data.runs[run].name * (len(data.runs) > 1),
                number(record.start_times[run], 6) * any(record.start_times),
                *(cell(run, i) for i in shown),
            )
            for run in runs
        ]
        tables.append(TextTable.of("", headings, rows))
    return tables

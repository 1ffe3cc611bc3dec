"""How rival networks differ from the best one, and where their predictions part."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from crninfer.errors import ComputationError
from crninfer.network.reaction import Reaction
from crninfer.reporting.plots.fits import time_grid
from crninfer.reporting.plots.panels import Panel, Series, thinned
from crninfer.reporting.plots.style import colour
from crninfer.reporting.wording import number, shortened, with_unit
from crninfer.results.columns import noise_sd
from crninfer.results.predict import Roll, Setting, run_setting
from crninfer.results.record import Model, Record

MAX_LISTED, MAX_PROBED = 10, 3
_RUNS, _DOSES = 4, 6  # trials of each kind, for each rival


@dataclass(frozen=True, eq=False)
class Parting:
    """The trial in which a rival strays furthest from the best network."""

    trial: str
    column: str
    time: float
    gap: float  # in standard deviations of the noise
    panel: Panel


@dataclass(frozen=True, eq=False)
class RivalRow:
    rank: int  # from 1
    model: Model
    adds: list[Reaction]
    drops: list[Reaction]
    parting: Parting | None


def _beyond(model: Model, other: Model) -> list[Reaction]:
    shared = {estimate.reaction.identity for estimate in other.estimates}
    return [estimate.reaction for estimate in model.estimates if estimate.reaction.identity not in shared]


def _trials(
    record: Record, disputed: list[Reaction]
) -> Iterator[tuple[str, np.ndarray, int, Setting | None]]:
    """Runs that go on longer, and the first run with more of a species that a disputed reaction needs."""
    runs, best = record.data.runs, record.best
    names = [f"run {run.name}" if len(runs) > 1 else "the run" for run in runs]
    for run in thinned(len(runs), _RUNS).tolist():
        times = time_grid(record, run)
        yield f"{names[run]} goes on twice as long", 2 * times - times[0], run, None
    elapsed = time_grid(record, 0) - record.start_times[0]
    first, needed = run_setting(record, best, 0), (name for reaction in disputed for name in reaction.names)
    for name in [name for name in dict.fromkeys(needed) if name in record.species][:_DOSES]:
        raised = float(f"{first[name] + (best.initial[0].max() or record.data.scale.max()):.2g}")
        amount = f"{number(raised)} {record.data.unit or ''}".strip()
        yield f"{names[0]} starts with {name} at {amount}", elapsed, 0, first | {name: raised}


def _parting(record: Record, roll: Roll, rank: int, disputed: list[Reaction]) -> Parting | None:
    data, pair, found = record.data, (record.best, record.networks[rank - 1]), []
    for trial, times, run, setting in _trials(record, disputed):
        with suppress(ComputationError):  # either may blow up away from the data
            ours, theirs = (roll(m, times, run, setting, False, True).values for m in pair)
            gaps = np.abs(ours - theirs) / noise_sd(record, ours)
            row, c = np.unravel_index(gaps.argmax(), gaps.shape)
            series = [
                Series("best network", colour(0), curve=np.array([times, ours[:, c]])),
                Series(f"network {rank}", colour(1), curve=np.array([times, theirs[:, c]]), dashed=True),
            ]
            labels = with_unit("Time", data.time_unit), with_unit(shortened(data.columns[c]), data.unit)
            found.append(
                Parting(trial, data.columns[c], times[row], gaps[row, c], Panel("", series, *labels))
            )
    return max(found, key=lambda parting: parting.gap, default=None)


def rivals_of(record: Record, roll: Roll) -> list[RivalRow]:
    """The leading networks, the best one first."""
    rivals, count = [], min(max(len(record.credible), 1 + MAX_PROBED), MAX_LISTED)
    for rank, model in enumerate(record.networks[:count], start=1):
        adds, drops = _beyond(model, record.best), _beyond(record.best, model)
        parting = _parting(record, roll, rank, adds + drops) if 1 < rank <= 1 + MAX_PROBED else None
        rivals.append(RivalRow(rank, model, adds, drops, parting))
    return rivals

"""How rival networks differ from the best one, and where their predictions part."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from crninfer.errors import ComputationError
from crninfer.network.expressions import TEMPERATURE
from crninfer.network.reaction import Reaction
from crninfer.problem.conditions import level
from crninfer.reporting.differences import difference_of
from crninfer.reporting.estimates import rate_law
from crninfer.reporting.plots.fits import time_grid
from crninfer.reporting.plots.panels import Panel, Series, thinned
from crninfer.reporting.plots.style import colour
from crninfer.reporting.wording import number, shortened, with_unit
from crninfer.results.columns import noise_sd
from crninfer.results.predict import Roll, Setting, added_species, run_setting
from crninfer.results.record import Estimate, Model, Record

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


class Change(NamedTuple):
    equation: str
    law: str  # empty where mass action goes without saying


@dataclass(frozen=True, eq=False)
class RivalRow:
    rank: int  # from 1
    model: Model
    adds: list[Change]
    drops: list[Change]
    laws: list[Change]  # of the reactions that it shares with the best network
    parting: Parting | None


def _trials(
    record: Record, disputed: list[Reaction]
) -> Iterator[tuple[str, np.ndarray, int, Setting | None]]:
    """Runs that go on longer, and the first run with more of something that a disputed reaction needs."""
    runs, best = record.data.runs, record.best
    names = [f"run {run.name}" if len(runs) > 1 else "the run" for run in runs]
    for run in thinned(len(runs), _RUNS).tolist():
        times = time_grid(record, run)
        yield f"{names[run]} goes on twice as long", 2 * times - times[0], run, None
    elapsed = time_grid(record, 0) - record.start_times[0]
    first, added = run_setting(record, best, 0), added_species(record)
    needed = dict.fromkeys(name for reaction in disputed for name in reaction.names if name not in added)
    for name in [
        name for name in record.data.conditions if name in needed and name not in (TEMPERATURE, "pH")
    ]:
        doubled = float(f"{2 * level(record.data, name).max():.2g}")
        yield f"{names[0]} has {name} at {number(doubled)}", elapsed, 0, first | {name: doubled}
    for name in [name for name in needed if name in record.species][:_DOSES]:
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


def _changes(model: Model, estimates: list[Estimate]) -> list[Change]:
    return [Change(e.reaction.equation, "" if e.mass_action else rate_law(model, e)) for e in estimates]


def rivals_of(record: Record, roll: Roll) -> list[RivalRow]:
    """The leading networks, the best one first."""
    rivals, count = [], min(max(len(record.credible), 1 + MAX_PROBED), MAX_LISTED)
    for rank, model in enumerate(record.networks[:count], start=1):
        adds, drops, pairs = difference_of(model, record.best)
        disputed = [e.reaction for e in (*adds, *drops, *(e for pair in pairs for e in pair))]
        laws = [Change(own.reaction.equation, rate_law(model, own)) for own, _ in pairs]
        parting = _parting(record, roll, rank, disputed) if 1 < rank <= 1 + MAX_PROBED else None
        rivals.append(
            RivalRow(rank, model, _changes(model, adds), _changes(record.best, drops), laws, parting)
        )
    return rivals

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
from crninfer.reporting.initial_values import initial_sd
from crninfer.reporting.plots.fits import time_grid
from crninfer.reporting.plots.panels import Panel, Series, thinned
from crninfer.reporting.plots.style import colour
from crninfer.reporting.summary import SURE
from crninfer.reporting.wording import number, with_unit
from crninfer.results.columns import noise_sd
from crninfer.results.predict import Z_95, Roll, Setting, added_species, run_setting
from crninfer.results.record import Estimate, Model, Record

MAX_LISTED, MAX_PROBED = 10, 3
_RUNS, _DOSES = 4, 6  # trials of each kind, for each rival
_NAMED = 10  # amounts in a trial's mixture; more are given by the run that they come from
_LESS = 0.2  # of an amount: low enough to leave saturation, and still enough to measure
_TRACE = 0.02  # of the largest amount: a fitted start below it, and within its error of zero, was not added
# Gaps, in sd of the noise: one that takes 16 samples to show, one that a sample shows, and one that leaves no doubt.
_HOPELESS, _VISIBLE, _DECISIVE = 0.5, 2.0, 10.0


@dataclass(frozen=True, eq=False)
class Parting:
    """Where a rival strays furthest from the best network, in one trial."""

    trial: str  # its whole starting mixture
    column: str
    time: float
    gap: float  # in standard deviations of the noise
    panel: Panel


class _Trial(NamedTuple):
    text: str
    times: np.ndarray
    run: int
    setting: Setting | None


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
    partings: list[Parting]  # one for each trial

    @property
    def parting(self) -> Parting | None:
        return max(self.partings, key=lambda parting: parting.gap, default=None)


def _charged(record: Record, run: int) -> dict[str, float]:
    """How a run began, as someone would weigh it out again."""
    setting, fitted, sd = (
        run_setting(record, record.best, run),
        record.best.initial[run],
        initial_sd(record)[run],
    )
    given = fitted if record.given_initial is None else record.given_initial[run]
    absent = fitted <= np.minimum(Z_95 * sd, _TRACE * fitted.max())
    amounts = np.where(np.isfinite(given), given, np.where(absent, 0.0, fitted))
    return {name: float(f"{x:.3g}") for name, x in (setting | dict(zip(record.species, amounts))).items()}


def _mixture(record: Record, setting: Setting, run: int) -> str:
    """All that a run starts with. Where that is too much to list, how it differs from one of the runs."""
    data, own, added = record.data, _charged(record, run), added_species(record)
    units = dict.fromkeys(record.species, data.unit) | {TEMPERATURE: data.temperature_unit}
    names = [name for name in dict.fromkeys([*record.species, *data.conditions]) if name not in added]
    present = [name for name in names if setting[name] or name == TEMPERATURE]
    listed = present if len(present) <= _NAMED else [name for name in present if setting[name] != own[name]]
    text = ", ".join(
        f"{name} = {number(setting[name], 4)} {units.get(name) or ''}".strip() for name in listed
    )
    if listed is present:
        return text or "nothing"
    return f"the mixture of run {data.runs[run].name}" + f", but with {text}" * bool(text)


def _trials(record: Record, disputed: list[Reaction]) -> Iterator[_Trial]:
    """Runs that go on longer, and one with more or less of something that a disputed reaction needs."""
    for run in thinned(len(record.data.runs), _RUNS).tolist():
        times = time_grid(record, run)
        yield _Trial(_mixture(record, _charged(record, run), run), 2 * times - times[0], run, None)
    added = added_species(record)
    needed = dict.fromkeys(name for reaction in disputed for name in reaction.names if name not in added)
    loadings = [name for name in record.data.conditions if name in needed and name not in (TEMPERATURE, "pH")]
    # An inhibitor shows nothing of its kind in a run that lacks it.
    base = int(np.argmax(sum((level(record.data, name) > 0 for name in loadings), 0)))
    first = _charged(record, base)
    dose = record.best.initial[base].max() or record.data.scale.max()
    changes = [(name, 2 * level(record.data, name).max()) for name in loadings]
    dosed = [name for name in needed if name in record.species][:_DOSES]
    changes += [(name, first[name] + dose) for name in dosed]
    if (
        np.count_nonzero([first[name] for name in dosed]) > 1
    ):  # less of the only reactant is the run's own end
        changes += [(name, _LESS * first[name]) for name in dosed if first[name]]
    for name, amount in changes:
        setting = first | {name: float(f"{amount:.2g}")}
        times = time_grid(record, base) - record.start_times[base]
        yield _Trial(_mixture(record, setting, base), times, base, setting)


def _when(record: Record, time: float) -> str:
    return f"{number(time)} {record.data.time_unit}" if record.data.time_unit else f"time {number(time)}"


def _partings(record: Record, roll: Roll, rank: int, trials: list[_Trial]) -> Iterator[Parting]:
    name = record.networks[rank - 1].name
    data, pair = record.data, (record.best, record.networks[rank - 1])
    for trial, times, run, setting in trials:
        with suppress(ComputationError):  # either may blow up away from the data
            ours, theirs = (roll(m, times, run, setting, False, True).values for m in pair)
            gaps = np.abs(ours - theirs) / noise_sd(record, ours)
            row, c = np.unravel_index(gaps.argmax(), gaps.shape)
            column, time, gap = data.columns[c], float(times[row]), float(gaps[row, c])
            series = [
                Series("best network", colour(0), curve=np.array([times, ours[:, c]])),
                Series(
                    name or f"network {rank}", colour(1), curve=np.array([times, theirs[:, c]]), dashed=True
                ),
            ]
            note = f"From {trial}: {column} differs by {number(gap, 2)} times the noise at {_when(record, time)}."
            note += " One measurement would hardly show that." * (gap < _VISIBLE)
            labels = with_unit("Time", data.time_unit), with_unit(column, data.unit)
            yield Parting(
                trial, column, time, gap, Panel(name or f"Network {rank}", series, *labels, note=note)
            )


def _changes(model: Model, estimates: list[Estimate]) -> list[Change]:
    return [Change(e.reaction.equation, "" if e.mass_action else rate_law(model, e)) for e in estimates]


def rivals_of(record: Record, roll: Roll) -> list[RivalRow]:
    """The leading networks, the best one first. Trials are run only if the best has a credible rival."""
    count = min(max(len(record.credible), 1 + MAX_PROBED), MAX_LISTED)
    differences = [difference_of(model, record.best) for model in record.networks[:count]]
    disputed = [
        e.reaction
        for adds, drops, pairs in differences[1 : 1 + MAX_PROBED]
        for e in (*adds, *drops, *(e for pair in pairs for e in pair))
    ]
    rivals, trials = [], list(_trials(record, disputed)) if record.credible[1:] else []
    for rank, (model, (adds, drops, pairs)) in enumerate(zip(record.networks, differences), start=1):
        laws = [Change(own.reaction.equation, rate_law(model, own)) for own, _ in pairs]
        partings = list(_partings(record, roll, rank, trials)) if 1 < rank <= 1 + MAX_PROBED else []
        rivals.append(
            RivalRow(rank, model, _changes(model, adds), _changes(record.best, drops), laws, partings)
        )
    return rivals


def next_experiment(record: Record, rivals: list[RivalRow]) -> str:
    """The trial that parts the most probability from the best network; empty if no rival needs ruling out."""
    if record.problems or (record.best.probability or 1.0) >= SURE or not any(r.partings for r in rivals):
        return ""
    tried: dict[str, list[tuple[RivalRow, Parting]]] = {}
    for rival in rivals[: max(len(record.credible), 2)]:
        for parting in rival.partings:
            tried.setdefault(parting.trial, []).append((rival, parting))

    def worth(trial: str) -> tuple[float, float]:
        weighed = (min(p.gap, _DECISIVE) * (rival.model.probability or 0.0) for rival, p in tried[trial])
        return sum(weighed), min(p.gap for _, p in tried[trial])

    trial = max(tried, key=worth)
    widest = max(tried[trial], key=lambda pair: pair[1].gap)
    parted = [(rival, p) for rival, p in tried[trial] if p.gap >= _VISIBLE] or [widest]
    if (gap := min(p.gap for _, p in parted)) < _HOPELESS:
        return "No simple change to a run tells the leading rivals apart."
    columns, ranks = (
        [*dict.fromkeys(p.column for _, p in parted)],
        sorted({rival.rank for rival, _ in parted}),
    )
    first, last = (_when(record, pick(p.time for _, p in parted)) for pick in (min, max))
    named = [name for rank in ranks if (name := record.networks[rank - 1].name)]
    others = _joined(named) if named else f"network{'s' * (len(ranks) > 1)} {_joined([*map(str, ranks)])}"
    return (
        f"Start with {trial}. Measure {_joined(columns)}, above all "
        f"{f'near {first}' if first == last else f'from {first} to {last}'}. "
        f"At the fitted constants, the best network then differs from {others} "
        f"by {'at least ' * (len(ranks) > 1)}{number(gap, 2)} times the noise"
        f"{', so take many samples' * (gap < _VISIBLE)}."
    )


def _joined(words: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))

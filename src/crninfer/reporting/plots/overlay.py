"""Variable time normalisation (Burés, 2016): runs overlay against Σ Π c^order · Δt if the orders are right."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from crninfer.errors import ComputationError
from crninfer.network.expressions import TEMPERATURE, TIME, Expression, as_power, factors, names, product
from crninfer.network.temperature import arrhenius
from crninfer.ode.formulas import Formulas
from crninfer.reporting.plots.fits import MAX_POINTS, Comparison
from crninfer.reporting.plots.panels import Panel, Series, thinned
from crninfer.reporting.plots.style import PALETTE
from crninfer.reporting.wording import arrowed, with_unit
from crninfer.results.columns import noise_sd
from crninfer.results.record import Estimate, Record

_COLOURS = (*PALETTE, "#882255", "#999933", "#332288", "#9AA5B1", "#8C510A")  # one for each run that is drawn
_MOST_REACTIONS, _MOST_NAMES = 2, 4  # a row of panels; and four rows of two
_NO_ORDER = 0.05  # a smaller one changes the rate by an eighth over a tenfold range, which no eye sees
_LEAST = 0.01  # of an amount's largest value: less is not told from zero, even where there is no noise
_ALIKE, _APART = 0.1, 0.25  # shares by which two starting amounts differ: by weighing, and on purpose


class Overlay(NamedTuple):
    whole: list[Panel]  # for a reaction each, in all its orders at once
    single: list[Panel]  # in pairs: at an order that should fail, and at the reported one
    remarks: list[str]


@dataclass(frozen=True, eq=False)
class _Course:
    """One run, from its start."""

    run: int
    times: np.ndarray
    amounts: Mapping[str, np.ndarray]  # of species and conditions; from the model where none was measured
    progress: Mapping[str, np.ndarray]  # each measured species less its starting value; NaN in the gaps


def _own_columns(record: Record) -> dict[str, int]:
    """The column of each species that one measures alone."""
    seen = [np.flatnonzero(row) for row in record.best.observation]
    return {record.species[i[0]]: c for c, i in enumerate(seen) if len(i) == 1}


def _courses(comparison: Comparison) -> Iterator[_Course]:
    record, columns = comparison.record, _own_columns(comparison.record)
    for index in thinned(len(record.data.runs), len(_COLOURS)).tolist():
        run = comparison.kept.runs[index]
        times = np.append(record.start_times[index], run.times)
        try:
            modelled = comparison.roll(record.best, times, index, None, False, False).values
        except ComputationError:
            continue
        amounts, progress = dict(zip(record.species, modelled.T)), {}
        for name, c in columns.items():
            slope = record.best.observation[c, record.species.index(name)]
            values = np.append(np.nan, run.measured[:, c] / slope)
            progress[name] = values - amounts[name][0]
            amounts[name] = np.where(np.isfinite(values), values, amounts[name])
        levels = {name: np.append(values[0], values) for name, values in run.conditions.items()}
        yield _Course(index, times, levels | amounts, progress)


@dataclass(frozen=True, eq=False)
class _Normalised:
    """One reaction, followed by a species that no other reaction changes."""

    record: Record
    courses: Sequence[_Course]
    estimate: Estimate
    followed: str

    @cached_property
    def orders(self) -> dict[str, float]:
        own = (order for order in self.record.orders if order.equation == self.estimate.reaction.equation)
        return {o.name: round(o.value, 2) if abs(o.value) >= _NO_ORDER else 0.0 for o in own}

    @cached_property
    def timed(self) -> list[Expression]:
        """The law's factors in time alone: how much of the catalyst is active."""
        is_parameter = self.record.network.is_parameter
        parts = factors(self.estimate.reaction.formula)
        return [part for part in parts if [name for name in names(part) if not is_parameter(name)] == [TIME]]

    @cached_property
    def thermal(self) -> list[Expression]:
        energy, reference = self.estimate.reaction.activation, self.record.network.reference
        return [] if energy is None or reference is None else [arrhenius(energy, reference)]

    @cached_property
    def _steps(self) -> dict[int, np.ndarray]:
        """By run, each Δt times the factors that are no power of an amount."""
        formula, found = Formulas([product([*self.timed, *self.thermal])]), {}
        for course in self.courses:
            given = {p.name: p.value or 0.0 for p in self.record.network.parameters}
            given |= {name: values[course.run] for name, values in self.record.best.values.items()}
            moments = {TIME: _means(course.times) - course.times[0]}
            moments |= {TEMPERATURE: _means(course.amounts[TEMPERATURE])} if self.thermal else {}
            factor = formula.values({**given, **moments})[:, 0] if self.timed or self.thermal else 1.0
            found[course.run] = np.diff(course.times) * factor
        return found

    def _floor(self, name: str) -> float:
        """The least amount that is told from zero."""
        record, c = self.record, _own_columns(self.record).get(name)
        least = _LEAST * max(course.amounts[name].max() for course in self.courses)
        if c is not None:
            sd = noise_sd(record, np.zeros(len(record.data.columns)))[c]
            least = max(least, sd / abs(record.best.observation[c, record.species.index(name)]))
        return max(float(least), np.finfo(float).eps)

    def panel(self, title: str, orders: Mapping[str, float], courses: Sequence[_Course]) -> Panel:
        """Noise can take an amount to zero or below, where a negative power has no value: it is held at its floor."""
        powers = {name: order for name, order in orders.items() if order}
        floors = {name: self._floor(name) if order < 0 else 0.0 for name, order in powers.items()}
        data, sign, series = self.record.data, np.sign(self.estimate.reaction.change[self.followed]), []
        for course in courses:
            steps = self._steps[course.run]
            for name, order in powers.items():
                steps = steps * np.maximum(_means(course.amounts[name]), floors[name]) ** order
            points = np.array([np.append(0.0, np.cumsum(steps)), sign * course.progress[self.followed]])
            points = points[:, np.isfinite(points).all(axis=0)]
            colour = _COLOURS[self.courses.index(course)]
            series.append(
                Series(data.runs[course.run].name, colour, points[:, thinned(len(points.T), MAX_POINTS)])
            )
        terms = [f"[{name}]" + f"^{order:g}" * (order != 1) for name, order in powers.items()]
        terms += ["f(t)"] * bool(self.timed) + ["f(T)"] * bool(self.thermal)
        progress = f"{self.followed} {'formed' if sign > 0 else 'consumed'}"
        return Panel(title, series, f"Σ {'·'.join([*terms, 'Δt'])}", with_unit(progress, data.unit))

    def _differing_in(self, name: str) -> list[_Course]:
        """The most runs that start alike but for this one amount; none if no two do."""
        acting = [*self.orders]
        starts = np.array([[course.amounts[each][0] for each in acting] for course in self.courses])
        gaps = np.abs(starts[:, None] - starts) - [2 * self._floor(each) for each in acting]
        sizes, own = np.maximum(starts[:, None], starts), acting.index(name)
        alike = np.delete(gaps <= _ALIKE * sizes, own, axis=2).all(axis=2)
        varied = (alike & (gaps > _APART * sizes)[..., own]).any(axis=1)
        chosen = max(alike & varied[:, None], key=np.count_nonzero)
        return [course for course, kept in zip(self.courses, chosen) if kept]

    def pairs(self) -> Iterator[Panel]:
        for name, order in self.orders.items():
            courses, wrong = self._differing_in(name), 0.0 if order else 1.0
            if courses:
                yield self.panel(f"{name} at order {wrong:g}, for contrast", {name: wrong}, courses)
                yield self.panel(f"{name} at order {order:g}, as reported", {name: order}, courses)


def _means(values: np.ndarray) -> np.ndarray:
    return (values[1:] + values[:-1]) / 2


def _normalised(comparison: Comparison) -> Iterator[_Normalised]:
    """Each reaction that has orders and a column of its own, by the column that moves most against its noise."""
    record, courses, columns = comparison.record, list(_courses(comparison)), _own_columns(comparison.record)
    moved = np.max([np.ptp(np.nan_to_num(values), axis=0) for values in comparison.predicted], axis=0)
    counts = np.sum([np.isfinite(errors).sum(axis=0) for errors in comparison.errors], axis=0)
    clarity = moved * np.sqrt(counts) / noise_sd(record, moved / 2)
    for estimate in record.best.estimates if len(courses) > 1 else ():
        shared = {name for e in record.best.estimates if e is not estimate for name in e.reaction.change}
        own = [name for name in estimate.reaction.change if name in columns and name not in shared]
        if own and any(order.equation == estimate.reaction.equation for order in record.orders):
            yield _Normalised(record, courses, estimate, max(own, key=lambda name: clarity[columns[name]]))


def _remarks(record: Record, drawn: Sequence[_Normalised]) -> Iterator[str]:
    if any(each.timed for each in drawn):
        yield "f(t) is the law's fitted factor for decay or induction."
    if any(each.thermal for each in drawn):
        yield f"f(T) is the fitted Arrhenius factor, which brings each run to {record.network.reference}."
    seen = {*_own_columns(record), *record.data.conditions}
    if hidden := [
        name for each in drawn for name, order in each.orders.items() if order and name not in seen
    ]:
        yield f"{', '.join(dict.fromkeys(hidden))} was not measured, and is taken from the model."
    is_parameter = record.network.is_parameter
    bases = (as_power(part)[0] for each in drawn for part in factors(each.estimate.reaction.formula))
    if any(
        not isinstance(base, str) and any(n != TIME and not is_parameter(n) for n in names(base))
        for base in bases
    ):
        yield "Under saturation or inhibition an order changes along a run, so expect only a rough overlay."
    if len(drawn[0].courses) < len(record.data.runs):
        yield f"Shown: {len(drawn[0].courses)} of {len(record.data.runs)} runs."


def overlay_of(comparison: Comparison) -> Overlay | None:
    record = comparison.record
    if not record.orders or len(record.data.runs) < 2 or record.best.segments is not None:
        return None
    if record.data.dosed or not (drawn := list(_normalised(comparison))[:_MOST_REACTIONS]):
        return None
    whole = [
        each.panel(arrowed(each.estimate.reaction.equation), each.orders, each.courses) for each in drawn
    ]
    # Beside a second reaction, runs that start alike do not stay alike, so one amount alone proves nothing.
    single = list(drawn[0].pairs())[: 2 * _MOST_NAMES] if len(record.best.estimates) == 1 else []
    return Overlay(whole, single, list(_remarks(record, drawn)))

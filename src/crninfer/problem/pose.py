"""From a data set, a network and the user's options to a problem."""

import re
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.data.dependence import computed_columns
from crninfer.data.read import read_data
from crninfer.data.roughness import roughness
from crninfer.data.screening import Jump, cut_at, find_jumps, without_absurd
from crninfer.errors import InputError, nearest
from crninfer.network.conversion import in_units
from crninfer.network.expressions import TEMPERATURE, TIME, names
from crninfer.network.model import Network
from crninfer.network.parameters import mistaken_for
from crninfer.problem import conditions
from crninfer.problem.initial import (
    Given,
    InitialLike,
    check_first_samples,
    read_initial,
    resolve_initial,
    start_times,
    with_common_zeros,
)
from crninfer.problem.observe import ObserveLike, observation_of, observed_species, parse_observe
from crninfer.problem.problem import Problem
from crninfer.problem.samples import Samples

_TRACE = 0.1  # of a column's range; less may be a blank's reading
_MOSTLY = 0.6  # of the starts; one measurement in ten is round by chance, and a few recur
_CALCULATED = 1e5  # units of the last digit in a column's range
_MOST_PLACES = 12


@dataclass(frozen=True, eq=False)
class Measurements:
    """A data set, with what each column measures and how much it counts."""

    data: Dataset  # without absurd values
    whole: Dataset  # with them
    signals: Mapping[str, str]
    roughness: np.ndarray
    evidence: np.ndarray
    notes: tuple[str, ...] = ()
    periods: Mapping[str, float] = field(
        default_factory=dict
    )  # for columns that count what is new in a period
    uncut: Dataset | None = None  # before any run was cut at a jump
    jumps: tuple[Jump, ...] = ()
    typed: bool = (
        False  # whether the first rows are the amounts that were charged, and so given initial values
    )
    sums: Mapping[str, str] = field(default_factory=dict)  # the columns that were left out as sums of others
    screened: bool = False  # whether the data may be tidied, as plain least squares forbids

    @classmethod
    def of(
        cls, whole: Dataset, observe: ObserveLike = None, network: Network | None = None, screen: bool = True
    ) -> Measurements:
        """Columns that are known inputs become conditions.

        With `screen`, absurd values are set aside and computed columns count once. Without a `network`, a column
        that is the sum of others is left out rather than taken for a species.
        """
        signals, notes = parse_observe(observe, whole), []
        inputs = [name for name in conditions.loadings(whole) if name not in signals] if network else []
        for name in _followed(whole, network, signals) if network else ():
            inputs.append(name)
            notes.append(
                f"{name} changes, but no reaction changes it, so its measured course is taken as known."
            )
        whole = conditions.as_conditions(whole, inputs)
        data = without_absurd(whole) if screen else whole
        rough = roughness(data)
        evidence, sums = computed_columns(data, rough)
        if network is None and (
            sums := {column: text for column, text in sums.items() if column not in signals}
        ):
            rest = cls.of(read_data(whole, sums), observe, None, screen)
            notes += (
                f"{column} was computed as {text}, so it was left out." for column, text in sums.items()
            )
            return replace(rest, notes=(*notes, *rest.notes), sums={**sums, **rest.sums})
        if screen and (
            tied := ", ".join(column for column, weight in zip(data.columns, evidence) if weight < 1)
        ):
            notes.append(
                f"{tied} obey an exact linear relation, as if one were computed from the rest, so it counts once."
            )
        evidence = evidence if screen else np.ones(len(rough))
        return cls(data, whole, signals, rough, evidence, tuple(notes), screened=screen)

    @classmethod
    def of_study(cls, whole: Dataset, given: Collection[str], screen: bool) -> Measurements:
        """For a search of rate laws, to which catalysts are conditions. `given` are names among the initial values."""
        inputs = conditions.loadings(whole)
        whole = conditions.as_conditions(whole, inputs)
        catalysts = [name for name in _catalysts(whole) if name not in given]
        whole, typed = conditions.as_conditions(whole, catalysts), not given and _starts_are_typed(whole)
        levels = {name: conditions.level(whole, name) for name in catalysts}
        runs = (
            replace(
                run,
                conditions={
                    **run.conditions,
                    **{n: np.full(len(run.times), x[r]) for n, x in levels.items()},
                },
            )
            for r, run in enumerate(whole.runs)
        )
        made = cls.of(replace(whole, runs=tuple(runs)), None, None, screen)
        notes = [
            f"{name} is scarce and stays nearly level, so its mean in each run is taken as a loading."
            for name in catalysts
        ]
        notes += ["The first rows look typed, not measured, so they are taken as the initial values."] * typed
        return replace(made, typed=typed, notes=(*notes, *made.notes))

    def cut_at_jumps(self) -> Measurements:
        """What follows a dose or a dilution becomes a run of its own, whose start is estimated."""
        if not (jumps := find_jumps(self.data)):
            return self
        data, whole = (cut_at(each, jumps)[0] for each in (self.data, self.whole))
        return replace(
            self, data=data, whole=whole, roughness=roughness(data), uncut=self.data, jumps=tuple(jumps)
        )

    @property
    def species(self) -> list[str]:
        return observed_species(self.data, self.signals)

    def pose(
        self,
        network: Network,
        initial: InitialLike = None,
        start_time: float | None = None,
        reference_temperature: float | None = None,
    ) -> Problem:
        network = in_units(network, self.data.unit, self.data.time_unit)
        if not network.reactions:
            raise InputError("There are no reactions to fit.")
        data, uncut = self.data, self.uncut or self.data
        origins, stated = (
            cut_at(uncut, [*self.jumps])[1] if self.jumps else range(len(data.runs)),
            read_initial(initial, uncut),
        )
        if self.typed:
            stated = [dict(zip(uncut.columns, run.values[0].tolist())) for run in uncut.runs]
        given = [{"*": None} if origin is None else stated[origin] for origin in origins]
        network = conditions.with_arrhenius(_resolved(network, data, given), data, reference_temperature)
        network = _with_added_species(network, data)
        observation = observation_of(data, self.signals, network.species, self.periods)
        extra = [p for p in observation.signed if p.name not in network.declared]
        network = replace(network, parameters=(*network.parameters, *extra)) if extra else network
        values = resolve_initial(given, data, network, observation)
        elsewhere = [*observation.names, *names(*set(values.formulas.values()))]
        network = network.without_initial(elsewhere)
        _check_names(network, elsewhere)
        times = start_times(values, start_time, data, network.species)
        times = np.where([origin is None for origin in origins], [run.times[0] for run in data.runs], times)
        check_first_samples(values, times, data, observation, self.roughness)
        if self.screened and (times == [run.times[0] for run in data.runs]).all():
            values = with_common_zeros(values, given, data, observation, self.roughness)
        samples = Samples.of(data, self.whole, self.roughness, self.evidence, times)
        if not samples.time.max() > 0:
            raise InputError(
                f"{data.source}: there is no sample after the start of a run, so no rate can be seen."
            )
        return Problem(network, samples, observation, values)


def steady_columns(data: Dataset) -> list[str]:
    """Those that look like loadings, whether typed or measured."""
    return [*dict.fromkeys([*conditions.loadings(data), *_catalysts(data)])]


def _catalysts(data: Dataset) -> list[str]:
    """Measured columns that stay within 5% of their level in every run, and under the sd of another column."""
    with warnings.catch_warnings(action="ignore"):  # a run may lack a column, which is then no catalyst
        means, sds = (
            np.array([each(run.measured, axis=0) for run in data.runs]) for each in (np.nanmean, np.nanstd)
        )
    level = (sds <= 0.05 * means).all(axis=0) & (means.max(axis=0) > 0) & (data.scale < np.nanmax(sds))
    return [name for name, steady in zip(data.columns, level) if steady and name not in data.added]


def _decimals(values: np.ndarray) -> np.ndarray:
    """How many places each was written with."""
    places = np.arange(_MOST_PLACES)
    shifted = values[:, None] * 10.0**places
    return (np.abs(shifted - np.round(shifted)) > 1e-12 * shifted).sum(axis=1)


def _starts_are_typed(data: Dataset) -> bool:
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


def _with_added_species(network: Network, data: Dataset) -> Network:
    """What a search added, and named X1, X2 and so on, starts at zero when its model is fitted again."""
    added = [name for name in network.species if re.fullmatch(r"X\d+", name) and name not in data.columns]
    return (
        replace(network, initial=(*dict.fromkeys(added, 0.0).items(), *network.initial)) if added else network
    )


def _in_equations(network: Network) -> set[str]:
    changed = (name for event in network.events for name, _ in event.changes)
    return {*changed, *(name for r in network.reactions for name, _ in r.reactants + r.products)}


def _followed(data: Dataset, network: Network, signals: Collection[str]) -> list[str]:
    """Columns that a rate depends on and no equation holds, but that plainly change during the runs."""
    used = {
        name for r in network.reactions if r.custom_orders or not r.plain for name in (*r.names, *r.species)
    }
    outside = (used & set(data.columns)) - _in_equations(network) - {*signals, *data.added} if used else set()
    if not outside or len(outside) == len(data.columns):
        return []
    variance = np.mean(
        [np.ma.masked_invalid(run.measured).var(axis=0).filled(np.nan) for run in data.runs], axis=0
    )
    moving = variance > 4 * roughness(data) ** 2  # twice the noise's sd, which chance hardly gives
    return [name for name, moves in zip(data.columns, moving) if moves and name in outside]


def _resolved(network: Network, data: Dataset, given: Given) -> Network:
    """With each name outside the equations known for a species, a condition or a parameter."""
    if network.plain and not data.conditions:
        return network
    amounts, reacting = (
        {*data.columns, *data.added, *(name for each in given for name in each)},
        _in_equations(network),
    )
    used = [name for name in network.formula_names if name in amounts]
    species = [
        name
        for name in dict.fromkeys([*network.species, *used])
        if name in reacting or name not in data.conditions
    ]
    for name in network.declared.keys() & {*species, *data.conditions}:
        raise InputError(
            f"{name} is both a parameter of the model and a column or an initial value. Drop one of them."
        )
    return replace(
        network, species=tuple(species), conditions=tuple(n for n in data.conditions if n not in species)
    )


def _check_names(network: Network, elsewhere: list[str]) -> None:
    """Refuse a parameter that is probably a slip, and a line about one that nothing uses."""
    formulas = [r for r in network.reactions if not r.plain]
    used = [*(name for r in formulas for name in r.names), *network.event_names, *elsewhere]
    derived = names(*(formula for _, formula in network.derived))
    if TEMPERATURE in (*used, *derived) and TEMPERATURE not in network.conditions:
        raise InputError("A formula uses the temperature, but the data have no column of temperatures.")
    known = [*network.species, *network.conditions]
    fresh = {name for name in used if network.is_parameter(name) and name not in network.declared}
    slips = {name: mistaken_for(name, known) for name in sorted(fresh)}
    for r in formulas:  # a reactant is missing from its own rate, and there in another case
        lacking = {name.casefold(): name for name, _ in r.reactants if name not in r.names}
        slips |= {
            name: lacking[name.casefold()]
            for name in fresh.intersection(r.names)
            if name.casefold() in lacking and name != "k"
        }
    for name, meant in slips.items():
        if meant:
            raise InputError(
                f"{name!r} is not a species or a condition. Did you mean {meant!r}? "
                f"If it is a parameter, add the line '{name} = ?' to the reactions."
            )
    for p in network.parameters:
        if p.name not in used and not (p.fixed and p.name in derived):
            raise InputError(f"No formula uses the parameter {p.name!r}.{nearest(p.name, sorted(set(used)))}")
    for name in set(derived) - {*used, *network.declared, *network.conditions} | set(derived) & {
        TIME,
        *network.species,
    }:
        raise InputError(
            f"A derived quantity uses {name!r}, which is no parameter.{nearest(name, sorted(fresh))}"
        )

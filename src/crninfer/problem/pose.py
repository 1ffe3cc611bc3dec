"""From a data set, a network and the user's options to a problem."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.data.dependence import computed_columns
from crninfer.data.read import read_data
from crninfer.data.roughness import roughness
from crninfer.data.screening import Jump, cut_at, find_jumps, without_absurd
from crninfer.errors import InputError
from crninfer.network.conversion import in_units
from crninfer.network.expressions import names
from crninfer.network.model import Network
from crninfer.problem import conditions
from crninfer.problem.arrhenius import with_arrhenius
from crninfer.problem.initial import (
    InitialLike,
    check_first_samples,
    read_initial,
    resolve_initial,
    start_times,
    with_common_zeros,
)
from crninfer.problem.loadings import catalysts_among, followed, held_at, loadings
from crninfer.problem.naming import check_names, resolved, with_added_species
from crninfer.problem.observe import ObserveLike, observation_of, observed_species, parse_observe
from crninfer.problem.problem import Problem
from crninfer.problem.samples import Samples
from crninfer.problem.typed import starts_are_typed


@dataclass(frozen=True, eq=False)
class Measurements:
    """A data set, with what each column measures and how much it counts."""

    data: Dataset  # without absurd values
    whole: Dataset  # with them
    signals: Mapping[str, str]
    roughness: np.ndarray
    evidence: np.ndarray
    notes: tuple[str, ...] = ()
    # For columns that count what is new in a period.
    periods: Mapping[str, float] = field(default_factory=dict)
    uncut: Dataset | None = None  # before any run was cut at a jump
    jumps: tuple[Jump, ...] = ()
    # Whether the first rows are the amounts that were charged, and so given initial values.
    typed: bool = False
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
        signals, notes = parse_observe(observe, whole), list[str]()
        if network:
            loaded = [name for name in loadings(whole) if name not in signals]
            inputs = [name for name in followed(whole, network, signals) if name not in loaded]
            whole = conditions.as_conditions(conditions.as_loadings(whole, loaded), inputs)
            notes += (
                f"{name} changes, but no reaction changes it, so its measured course is taken as known."
                for name in inputs
            )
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
        whole = conditions.as_loadings(whole, loadings(whole))
        catalysts = [name for name in catalysts_among(whole) if name not in given]
        whole, typed = conditions.as_conditions(whole, catalysts), not given and starts_are_typed(whole)
        whole = held_at(whole, {name: conditions.level(whole, name) for name in catalysts})
        made = cls.of(whole, None, None, screen)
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
        origins = cut_at(uncut, [*self.jumps])[1] if self.jumps else range(len(data.runs))
        stated = read_initial(initial, uncut)
        if self.typed:
            stated = [dict(zip(uncut.columns, run.values[0].tolist())) for run in uncut.runs]
        given = [{"*": None} if origin is None else stated[origin] for origin in origins]
        network = with_arrhenius(resolved(network, data, given), data, reference_temperature)
        network = with_added_species(network, data)
        observation = observation_of(data, self.signals, network.species, self.periods)
        extra = [p for p in observation.signed if p.name not in network.declared]
        network = replace(network, parameters=(*network.parameters, *extra)) if extra else network
        values = resolve_initial(given, data, network, observation)
        elsewhere = [*observation.names, *names(*set(values.formulas.values()))]
        network = network.without_initial(elsewhere)
        check_names(network, elsewhere)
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

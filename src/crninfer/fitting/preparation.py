"""What `fit` and `infer` both do before the numerics and after them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.data.dependence import computed_columns, conservation_laws
from crninfer.data.read import DataLike, read_data
from crninfer.data.roughness import roughness
from crninfer.errors import InputError
from crninfer.fitting.likelihood.noise import RESOLUTION, Noise
from crninfer.fitting.outcome import Outcome
from crninfer.network.model import Network
from crninfer.network.text import format_reaction
from crninfer.problem.initial import InitialLike, resolve_initial
from crninfer.problem.observe import ObserveLike, Signal, observation_of, observed_species, parse_observe
from crninfer.problem.problem import Problem
from crninfer.results.record import Inclusion, Record
from crninfer.version import VERSION


@dataclass(frozen=True, eq=False)
class Measurements:
    """A data set, with what each column measures and how much it counts."""

    data: Dataset
    signals: dict[str, Signal]
    roughness: np.ndarray
    evidence: np.ndarray
    notes: tuple[str, ...]

    @classmethod
    def of(
        cls,
        source: DataLike,
        ignore: Iterable[str] = (),
        observe: ObserveLike = None,
        drop_sums: bool = False,
    ) -> "Measurements":
        """With `drop_sums`, a column that is the sum of others is left out rather than taken for a species."""
        data = read_data(source, ignore)
        signals, rough = parse_observe(observe, data), roughness(data)
        evidence, sums = computed_columns(data, rough)
        if drop_sums and (sums := {column: text for column, text in sums.items() if column not in signals}):
            rest = cls.of(data, sums, observe)
            notes = (f"{column} was computed as {text}, so it was left out." for column, text in sums.items())
            return replace(rest, notes=(*notes, *rest.notes))
        tied = ", ".join(column for column, weight in zip(data.columns, evidence) if weight < 1)
        note = (
            f"{tied} obey an exact linear relation, as if one were computed from the rest, so it counts once."
        )
        return cls(data, signals, rough, evidence, (note,) if tied else ())

    @property
    def species(self) -> list[str]:
        return observed_species(self.data, self.signals)

    def pose(
        self,
        network: Network,
        initial: InitialLike = None,
        start_time: float | None = None,
        noise: str | float = "species",
        correlation: str = "auto",
    ) -> Noise:
        """Tie a network to the data. The noise model that comes back holds the problem."""
        if not network.reactions:
            raise InputError("There are no reactions to fit.")
        data, observation = self.data, observation_of(self.data, self.signals, network.species)
        values = resolve_initial(initial, start_time, data, network.species, observation, self.roughness)
        evidence = self.evidence if noise in ("species", "proportional") else np.ones(len(data.columns))
        problem = Problem(network, data, observation, values, self.roughness, evidence)
        if not problem.span > 0:
            raise InputError(
                f"{data.source}: there is no sample after the start of a run, so no rate can be seen."
            )
        return Noise.of(problem, noise, correlation)

    def record(
        self, command: str, problem: Problem, outcome: Outcome, seed: int, settings: Mapping[str, Any]
    ) -> Record:
        data, noise = self.data, outcome.noise
        typical = np.hypot(
            [*noise.sd.values()], data.scale / 2 * [noise.share.get(column, 0.0) for column in data.columns]
        )
        sd = np.maximum(
            np.fmin(typical, np.inf if not outcome.problems else self.roughness), RESOLUTION * data.scale
        )
        listed = tuple(
            Inclusion(estimate.reaction.equation, None) for estimate in outcome.networks[0].estimates
        )
        return Record(
            command=command,
            species=problem.network.species,
            data=data,
            start_times=tuple(problem.initial.times.tolist()),
            networks=outcome.networks,
            reactions=listed if outcome.reactions is None else outcome.reactions,
            noise=noise,
            problems=outcome.problems,
            notes=(*outcome.notes, *(self.notes if problem.evidence is self.evidence else ())),
            conservation=tuple(conservation_laws(data, sd)),
            starts=outcome.starts,
            timed_out=outcome.timed_out,
            settings={name: _plain(value) for name, value in settings.items()},
            seed=int(seed),
            version=VERSION,
            extras=outcome.extras,
        )


def _plain(value: Any) -> Any:
    """A setting as JSON can hold it."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, np.generic):
        return _plain(value.item())
    if isinstance(value, float) and not np.isfinite(value):
        return None
    if isinstance(value, Network):
        return [format_reaction(reaction) for reaction in value.reactions]
    if hasattr(value, "to_dict"):
        return "table"
    return value if value is None or isinstance(value, str | int | float) else str(value)

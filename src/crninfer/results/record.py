"""The one result type, as plain data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.network.model import Network, Reaction

Status = Literal["estimated", "fixed", "unbounded", "inseparable"]


@dataclass(frozen=True)
class Estimate:
    """A reaction with its fitted constant and 95% interval; None is a side that the data do not bound."""

    reaction: Reaction
    low: float | None
    high: float | None
    status: Status = "estimated"
    equivalents: tuple[str, ...] = ()  # reactions that no data can tell from this one


@dataclass(frozen=True, eq=False)
class Model:
    """One fitted network."""

    estimates: tuple[Estimate, ...]
    initial: np.ndarray  # [run, species], held or fitted
    observation: np.ndarray  # [column, species], with any fitted signal scales applied
    sse: float
    log_likelihood: float
    probability: float | None = None
    score: float | None = None  # −2 ln probability, up to a constant
    alternatives: tuple[tuple[str, ...], ...] = ()  # other networks with identical dynamics, as reaction text
    inseparable: tuple[tuple[int, ...], ...] = ()  # groups of reactions that the data cannot split
    # [direction, constant]: each row moves the constants by one standard deviation, independently.
    # The constants are followed by the flattened `initial`. Kept only for credible networks.
    spread: np.ndarray | None = None
    # A long record is fitted in segments: for each run, their start times and their [segment, species] states.
    segments: tuple[tuple[np.ndarray, np.ndarray], ...] | None = None


@dataclass(frozen=True)
class Inclusion:
    """How probable one reaction is, over all networks."""

    equation: str
    probability: float | None
    stand_ins: tuple[str, ...] = ()  # reactions that tend to appear where this one does not


@dataclass(frozen=True)
class NoiseEstimate:
    """sd² = floor² + (share · signal)² in each column; errors correlate as exp(−Δt / correlation_time)."""

    model: str
    sd: dict[str, float]  # the floor of each column, in the data's units
    share: dict[str, float] = field(default_factory=dict)
    correlation_time: float | None = None
    correlated_share: float = 0.0  # of the variance; the rest is independent


@dataclass(frozen=True)
class Start:
    """One start of an optimiser, failed or not."""

    index: int
    status: Literal["converged", "stopped", "failed"]
    objective: float | None
    iterations: int
    k: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Record:
    """Everything that `fit` or `infer` found, with the data that it came from."""

    command: str
    species: tuple[str, ...]
    data: Dataset
    start_times: tuple[float, ...]  # [run]; when `Model.initial` holds
    networks: tuple[Model, ...]  # best first
    reactions: tuple[Inclusion, ...]
    noise: NoiseEstimate
    problems: tuple[str, ...] = ()  # why the model does not fit adequately; empty when it does
    notes: tuple[str, ...] = ()  # what was assumed, and what the method could not express
    conservation: tuple[str, ...] = ()  # sums of columns that stay constant in the data, such as "A + 2 B"
    starts: tuple[Start, ...] = ()
    timed_out: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    version: str = ""
    extras: Mapping[str, Any] = field(default_factory=dict)  # further top-level keys of result.json
    inputs: tuple[Path, ...] = ()  # the files that were read, which a save spares; not in result.json

    @property
    def best(self) -> Model:
        return self.networks[0]

    @property
    def adequate(self) -> bool:
        return not self.problems

    @property
    def network(self) -> Network:
        """The best network, with its fitted constants."""
        return self.network_of(self.best)

    def network_of(self, model: Model) -> Network:
        return Network(self.species, tuple(estimate.reaction for estimate in model.estimates))

    @property
    def credible(self) -> Sequence[Model]:
        """The fewest networks that hold 95% of the probability."""
        total = np.cumsum(
            [1.0 if model.probability is None else model.probability for model in self.networks]
        )
        return self.networks[: int(np.searchsorted(total, 0.95)) + 1]

"""The one result type, as plain data."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.network.expressions import Expression
from crninfer.network.model import Network
from crninfer.network.reaction import Reaction

type Status = Literal["estimated", "fixed", "unbounded", "inseparable", "ambiguous"]
SAME_OPTIMUM = 0.1  # how close in ln L two starts must end to count as one optimum, as is usual in the field


@dataclass(frozen=True)
class Quantity:
    """A number with its 95% interval; None is a side that the data do not bound."""

    name: str
    value: float | None
    low: float | None
    high: float | None
    unit: str = ""
    status: Status = "estimated"
    run: str | None = None  # the run or the group of runs, where it varies


@dataclass(frozen=True)
class Estimate:
    """A reaction, whose `k` is its leading constant, with that constant's 95% interval."""

    reaction: Reaction
    low: float | None
    high: float | None
    status: Status = "estimated"
    equivalents: tuple[str, ...] = ()  # reactions that no data can tell from this one
    unit: str = ""
    rate_law: str = ""
    mass_action: bool = True
    activation: Quantity | None = None  # Arrhenius's Ea
    enthalpy: Quantity | None = None  # Eyring's ΔH‡
    entropy: Quantity | None = None  # Eyring's ΔS‡, where the data's units allow it


@dataclass(frozen=True)
class Optimum:
    """One of several sets of values that fit equally well."""

    log_likelihood: float
    k: tuple[float | None, ...]  # [estimate]
    parameters: tuple[float | None, ...]  # in the order of `Model.parameters`


@dataclass(frozen=True, eq=False)
class Spread:
    """Independent shifts of one standard deviation. A run's numbers are its initial values, then `Model.values`."""

    constants: np.ndarray  # [direction, estimate]
    runs: np.ndarray  # [direction, run, number], along the same directions
    own: np.ndarray  # [run, direction, number], along further directions that move only that run


@dataclass(frozen=True, eq=False)
class Model:
    """One fitted network."""

    network: Network  # with its fitted values; a parameter that varies has that of the first run
    estimates: tuple[Estimate, ...]  # one for each of its reactions
    initial: np.ndarray  # [run, species], given or fitted
    observation: np.ndarray  # [column, species] the slope of each column's signal, without calibration errors
    signals: tuple[Expression, ...]  # [column] what it measures
    sse: float
    log_likelihood: float
    values: Mapping[str, np.ndarray] = field(default_factory=dict)  # [run] of each fitted parameter and flaw
    parameters: tuple[Quantity, ...] = ()
    derived: tuple[Quantity, ...] = ()  # those asked for, then combinations of what is not known singly
    optima: tuple[Optimum, ...] = ()  # empty unless there are several; the first is this model
    name: str | None = None  # as `compare` was given it
    probability: float | None = None
    score: float | None = None  # −2 ln probability, up to a constant
    alternatives: tuple[tuple[str, ...], ...] = ()  # other networks with identical dynamics, as reaction text
    inseparable: tuple[tuple[int, ...], ...] = ()  # groups of reactions that the data cannot split
    spread: Spread | None = None  # kept only for credible networks
    # A long record is fitted in segments: for each run, their start times and their [segment, species] states.
    segments: tuple[tuple[np.ndarray, np.ndarray], ...] | None = None

    @property
    def settled(self) -> bool:
        """Whether the data bound every constant and parameter, each by itself and at one optimum."""
        statuses = {*(e.status for e in self.estimates), *(p.status for p in self.parameters)}
        return statuses <= {"estimated", "fixed"}


@dataclass(frozen=True)
class Finding:
    """Something about the fit or the data that the user should know."""

    kind: str  # such as misfit, runs, outlier, jump or scatter
    message: str
    serious: bool = False  # whether it would change what the user concludes
    size: float | None = None  # as a share, where the message gives one
    run: str | None = None
    time: float | None = None
    column: str | None = None


def misfits(findings: Iterable[Finding]) -> list[Finding]:
    """Those that say that the curves miss the data."""
    return [finding for finding in findings if finding.kind == "misfit"]


@dataclass(frozen=True)
class Inclusion:
    """How probable one reaction is, over all networks."""

    equation: str
    probability: float | None
    stand_ins: tuple[str, ...] = ()  # reactions that tend to appear where this one does not


@dataclass(frozen=True)
class Claim:
    """How probable a statement about the rate laws is, over all networks."""

    statement: str
    probability: float


@dataclass(frozen=True)
class Order:
    """d ln rate / d ln c halfway through a typical run, averaged over the networks that hold the reaction."""

    equation: str
    name: str  # of a species or a condition
    value: float
    low: float
    high: float


@dataclass(frozen=True)
class NoiseEstimate:
    """sd² = floor² + (share · signal)² in each column; errors correlate as exp(−Δt / correlation_time)."""

    model: str
    sd: dict[str, float]  # the floor of each column, in the data's units
    share: dict[str, float] = field(default_factory=dict)
    correlation_time: float | None = None
    correlated_share: float = 0.0  # of the variance; the rest is independent
    flaws: dict[str, float] = field(default_factory=dict)  # the sd of each error that the data call for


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
    findings: tuple[Finding, ...] = ()  # the serious ones first
    # Of columns that count what is new in a period.
    periods: Mapping[str, float] = field(default_factory=dict)
    # The typical error in predicting a run that was left out, as a share of the range.
    held_out: float | None = None
    notes: tuple[str, ...] = ()  # what was assumed, and what the method could not express
    conservation: tuple[str, ...] = ()  # sums of columns that stay constant in the data, such as "A + 2 B"
    starts: tuple[Start, ...] = ()
    timed_out: bool = False
    settings: Mapping[str, Any] = field(default_factory=dict)
    seed: int = 0
    version: str = ""
    extras: Mapping[str, Any] = field(default_factory=dict)  # further top-level keys of result.json
    claims: tuple[Claim, ...] = ()
    orders: tuple[Order, ...] = ()
    sums: Mapping[str, str] = field(default_factory=dict)  # columns left out as computed, such as "A + 2 B"
    given_initial: np.ndarray | None = None  # [run, species] as the user stated them, or else NaN
    inputs: tuple[Path, ...] = ()  # the files that were read, which a save spares; not in result.json

    @property
    def best(self) -> Model:
        return self.networks[0]

    @property
    def problems(self) -> tuple[str, ...]:
        """Why the model does not fit adequately; empty when it does."""
        return tuple(finding.message for finding in self.findings if finding.serious)

    @property
    def adequate(self) -> bool:
        return not self.problems

    @property
    def network(self) -> Network:
        """The best network, with its fitted constants."""
        return self.best.network

    @property
    def credible(self) -> Sequence[Model]:
        """The fewest networks that hold 95% of the probability."""
        total = np.cumsum(
            [1.0 if model.probability is None else model.probability for model in self.networks]
        )
        return self.networks[: int(np.searchsorted(total, 0.95)) + 1]


def is_of_petab(record: Record) -> bool:
    """Whether it is the fit of a PEtab problem."""
    return "petab" in record.extras

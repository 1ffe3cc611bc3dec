"""The types in result.json.

A field of `RecordFields` or `ModelFields` is saved and loaded as it stands, and so is every field of the
dataclasses that they hold. Give a new one a default, so that earlier files still load.
"""

from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

from crninfer.results.record import (
    Claim,
    Finding,
    Inclusion,
    NoiseEstimate,
    Optimum,
    Order,
    Quantity,
    Start,
    Status,
)

FORMAT = 2
THERMAL = {
    "Ea": ("activation", "Ea", "kJ/mol"),
    "dH": ("enthalpy", "ΔH‡", "kJ/mol"),
    "dS": ("entropy", "ΔS‡", "J/(mol K)"),
}
"""By its key in a reaction: the field of Estimate, the quantity's name and its unit."""

Name = Annotated[str, Meta(min_length=1)]
Names = Annotated[tuple[Name, ...], Meta(min_length=1)]
type Matrix = list[list[float]]
type Gappy = list[list[float | None]]


class RecordFields(Struct, kw_only=True):
    version: str
    command: str
    findings: tuple[Finding, ...]
    held_out: float | None
    timed_out: bool
    species: Names
    periods: dict[str, Annotated[float, Meta(ge=0)]]
    reactions: tuple[Inclusion, ...]
    noise: NoiseEstimate
    conservation: tuple[str, ...]
    notes: tuple[str, ...]
    start_times: tuple[float, ...]
    starts: tuple[Start, ...]
    settings: dict[str, Any]
    seed: int
    claims: tuple[Claim, ...] = ()
    orders: tuple[Order, ...] = ()
    sums: dict[Name, Name] = {}


class ModelFields(Struct, kw_only=True):
    name: Name | None = None
    probability: Annotated[float, Meta(ge=0, le=1 + 1e-9)] | None  # a sum of shares may round upwards
    score: float | None
    sse: float
    log_likelihood: float
    parameters: tuple[Quantity, ...]
    derived: tuple[Quantity, ...]
    optima: tuple[Optimum, ...]
    alternatives: tuple[tuple[str, ...], ...]
    inseparable: tuple[tuple[int, ...], ...]


class SavedReaction(Struct):
    text: str
    k: float | None
    k_low: float | None
    k_high: float | None
    unit: str
    status: Status
    rate_law: str
    mass_action: bool
    equivalents: tuple[str, ...]
    Ea: float | None
    Ea_low: float | None
    Ea_high: float | None
    Ea_status: Status | None = None
    dH: float | None = None
    dH_low: float | None = None
    dH_high: float | None = None
    dH_status: Status | None = None
    dS: float | None = None
    dS_low: float | None = None
    dS_high: float | None = None
    dS_status: Status | None = None


class SavedSegments(Struct):
    times: Annotated[list[float], Meta(min_length=1)]
    states: Matrix


class SavedModel(ModelFields, kw_only=True):
    reactions: list[SavedReaction]
    declarations: list[str]
    conditions: tuple[str, ...]
    default_initial: dict[str, str]
    initial: dict[str, dict[str, float]]
    observation: dict[str, dict[str, float]]
    signals: dict[str, str]
    values: dict[str, list[float]]
    spread: Matrix | None
    values_spread: list[Matrix] | None
    run_spread: list[Matrix] | None
    segments: list[SavedSegments] | None


class SavedAdditions(Struct):
    species: tuple[Name, ...]
    time: Annotated[list[float], Meta(min_length=1)]
    until: list[float]
    volume: list[float | None]
    amounts: Matrix
    start_volume: Annotated[float, Meta(gt=0)]


class SavedRun(Struct):
    name: str
    file: str
    labels: dict[str, str]
    conditions: dict[Name, list[float]]
    times: Annotated[list[float], Meta(min_length=1)]
    values: Gappy
    censored: list[list[bool]] | None
    sd: Gappy | None
    additions: SavedAdditions | None = None


class SavedData(Struct):
    source: str
    columns: Names
    notes: tuple[str, ...]
    runs: Annotated[list[SavedRun], Meta(min_length=1)]
    loadings: tuple[str, ...] = ()


class SavedUnits(Struct):
    time: str | None
    concentration: str | None
    temperature: Literal["K", "°C", "°F"] | None


class SavedRecord(RecordFields, kw_only=True):
    format: int
    adequate: bool
    problems: tuple[str, ...]
    conditions: tuple[str, ...]
    units: SavedUnits
    log_likelihood: float
    credible: int
    networks: Annotated[list[SavedModel], Meta(min_length=1)]
    given_initial: Gappy | None
    input_hash: str
    data: SavedData


class SavedHomeostasis(Struct):
    species: str
    rate: float = field(name="lambda")
    baseline: float | None
    type: int
    status: str = "estimated"


class SavedGraphNetwork(Struct):
    sub: dict[str, list[float | list[float]]]
    node: dict[str, list[float | list[float]]]
    embedding: Matrix
    scales: dict[str, Annotated[float, Meta(gt=0)]]
    homeostasis: bool


class SavedExtras(Struct):
    """The further keys that are shown. Any others pass through unread."""

    homeostasis: list[SavedHomeostasis] | None = None
    neural: SavedGraphNetwork = None  # type: ignore[assignment]  # it may be absent, but not null
    euler_step: Annotated[float, Meta(gt=0)] = None  # type: ignore[assignment]  # likewise
    petab: dict[str, list[str]] | None = None
    beta: float | None = None
    beta_low: float | None = None
    beta_high: float | None = None
    gamma: float | None = None
    gamma_low: float | None = None
    gamma_high: float | None = None
    R0: float | None = None
    R0_low: float | None = None
    R0_high: float | None = None


class SavedSettings(Struct):
    """The settings that are computed with. The rest are only shown."""

    start_time: float | None = None

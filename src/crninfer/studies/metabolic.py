"""Simulated metabolism: dc/dt = −λ (c − b) + S v, with the presets of allierc/MetabolismGraph."""

import math
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, get_args

import numpy as np
import pandas as pd

from crninfer.data.dataset import Dataset, Run
from crninfer.data.parsing.limits import MAX_CELLS, MAX_RUNS
from crninfer.errors import ComputationError, InputError, require_choice
from crninfer.network.libraries.candidates import homeostasis
from crninfer.network.libraries.metabolic import balanced_network, cycle_network
from crninfer.network.model import Network
from crninfer.network.reaction import Kinetics, side
from crninfer.ode.simulate import simulate
from crninfer.studies.metabolism.euler import euler

FRAMES = 2880  # of a data set; by default its runs share them
_FEWEST_FRAMES = 32  # of a run, by default
_DIVERGED = 1e3  # times a run's total mass, which reactions conserve and only clamping can raise so far
# About the size of the largest genome-scale models; the time to integrate grows steeply beyond it.
_MAX_METABOLITES, _MAX_REACTIONS = 5_000, 20_000
_MAX_NOISE = 1e6  # times the data's sd; the signal is lost long before, and far more would overflow
_TOPOLOGIES = {"random": balanced_network, "cycles": cycle_network}


@dataclass(frozen=True)
class Preset:
    """How a network is drawn and integrated. The defaults are rank-50 in its recovery form."""

    n_metabolites: int = 100
    n_reactions: int = 255
    topology: str = "cycles"
    duplicates: bool = False
    kinetics: Kinetics = "mass-action"
    km: float = 1.0
    order: float | None = None  # in every substrate; by default its coefficient
    log_k: tuple[float, float] = (-2.0, -1.0)
    start: tuple[float, float] = (1.0, 9.0)
    types: tuple[tuple[float, float], ...] = ((0.001, 4.0), (0.002, 6.0))  # λ and baseline; none turns it off
    dt: float = 0.1
    integrator: str = "accurate"
    flux_limit: bool = False  # applies to Euler steps

    def __post_init__(self) -> None:
        require_choice("topology", self.topology, _TOPOLOGIES)
        require_choice("kinetics", self.kinetics, get_args(Kinetics))
        require_choice("integrator", self.integrator, ("accurate", "euler"))
        if not all(
            0 < value < math.inf for value in (self.dt, self.km, 1 if self.order is None else self.order)
        ):
            raise InputError("dt, km and order must be positive.")


_PURE = Preset(
    n_reactions=64,
    topology="random",
    kinetics="additive",
    log_k=(-3.0, -1.0),
    start=(2.5, 7.5),
    types=(),
    dt=1.0,
    integrator="euler",
    flux_limit=True,
)
PRESETS = {
    "pure": _PURE,
    "homeostatic": replace(_PURE, types=((0.01, 5.0),)),
    "rank-20": Preset(log_k=(-2.5, -1.0)),
    "rank-50": Preset(),
    "rank-70": Preset(n_reactions=510),
}
PUBLISHED_RANKS = {"rank-20": 20, "rank-50": 47, "rank-70": 70}


@dataclass(frozen=True, eq=False)
class Metabolism:
    """A simulated data set and the truth behind it."""

    preset: Preset
    reactions: Network  # with their constants, and without homeostasis
    lambdas: np.ndarray  # [species]; zero without homeostasis
    baselines: np.ndarray  # [species]
    types: np.ndarray  # [species]
    times: np.ndarray  # [frame]
    clean: np.ndarray  # [run, frame, species]
    sd: float  # of the noise
    data: Dataset

    @property
    def species(self) -> tuple[str, ...]:
        return self.reactions.species

    @property
    def k(self) -> np.ndarray:
        return self.reactions.table.k

    @property
    def initial(self) -> np.ndarray:
        """[run, species]"""
        return self.clean[:, 0]

    @cached_property
    def network(self) -> Network:
        """The whole model: the reactions, then any homeostasis as a pair for each species."""
        return _with_homeostasis(self.reactions, self.lambdas, self.baselines)

    @cached_property
    def bare(self) -> Network:
        """What a fit may know: the reactions without their constants."""
        return Network(
            self.species, tuple(replace(reaction, k=None) for reaction in self.reactions.reactions)
        )

    @cached_property
    def rank(self) -> int:
        """The activity rank of all runs together, before noise."""
        return activity_rank(self.clean.reshape(-1, len(self.species)))

    def table(self) -> pd.DataFrame:
        """The data in wide form."""
        runs = self.data.runs
        table = pd.DataFrame(np.concatenate([run.values for run in runs]), columns=list(self.species))
        table.insert(0, "time", np.tile(self.times, len(runs)))
        table.insert(0, "experiment", np.repeat([run.name for run in runs], len(self.times)))
        return table

    def initial_table(self) -> pd.DataFrame:
        """The true initial values, as `fit` takes them."""
        table = pd.DataFrame(self.initial, columns=list(self.species))
        table.insert(0, "experiment", [run.name for run in self.data.runs])
        return table


def activity_rank(values: np.ndarray, share: float = 0.99) -> int:
    """How many singular values of uncentred [frame, species] hold `share` of their sum of squares."""
    energy = np.cumsum(np.linalg.svd(values, compute_uv=False) ** 2)
    return int(np.searchsorted(energy, share * energy[-1])) + 1


def r_squared(true: np.ndarray, fitted: np.ndarray) -> float:
    """R² against the identity line, which, unlike a squared correlation, punishes a wrong scale."""
    return float(1 - np.sum((fitted - true) ** 2) / np.sum((true - np.mean(true)) ** 2))


def _with_homeostasis(reactions: Network, lambdas: np.ndarray, baselines: np.ndarray) -> Network:
    if not lambdas.any():
        return reactions
    constants = np.column_stack([lambdas * baselines, lambdas]).ravel()
    pairs = (replace(r, k=float(k)) for r, k in zip(homeostasis(reactions.species), constants))
    return Network(reactions.species, (*reactions.reactions, *pairs))


def _draw_reactions(preset: Preset, rng: np.random.Generator) -> Network:
    drawn = _TOPOLOGIES[preset.topology](preset.n_metabolites, preset.n_reactions, rng, preset.duplicates)
    reactions = []
    for reaction, k in zip(drawn.reactions, (10 ** rng.uniform(*preset.log_k, len(drawn))).tolist()):
        orders = side(dict.fromkeys(reaction.orders, preset.order)) if preset.order else ()
        reactions.append(replace(reaction, k=k, custom_orders=orders, kinetics=preset.kinetics, km=preset.km))
    return Network(drawn.species, tuple(reactions))


def _configure(name: str, published: bool, changes: dict[str, Any]) -> Preset:
    require_choice("preset", name, PRESETS)
    for key in changes:
        require_choice("A change to a preset", key, [field.name for field in fields(Preset)])
    form: dict[str, Any] = {"duplicates": True, "integrator": "euler"} if published else {}
    return replace(
        PRESETS[name], **form | {key: value for key, value in changes.items() if value is not None}
    )


def generate(
    preset: str,
    noise: float = 0.0,
    runs: int = 1,
    frames: int | None = None,
    seed: int = 0,
    *,
    published: bool = False,
    **changes: Any,
) -> Metabolism:
    """Draw a network and simulate it. A seed gives the same network whatever the noise, runs and frames.

    `noise` is a share of the data's overall sd. `frames` is for each run; by default the runs share 2,880.
    `published` allows duplicate reactions and takes Euler steps. `changes` replace fields of `Preset`.
    """
    chosen = _configure(preset, published, changes)
    if not 0 <= noise < math.inf or runs < 1 or seed < 0 or (frames is not None and frames < 2):
        raise InputError("noise and seed must be zero or more, runs at least 1, and frames at least 2.")
    n, frames = chosen.n_metabolites, frames or max(FRAMES // runs, _FEWEST_FRAMES)
    for what, size, limit in (
        ("metabolites", n, _MAX_METABOLITES),
        ("reactions", chosen.n_reactions, _MAX_REACTIONS),
        # Beyond these two, the reader would refuse the data.
        ("runs", runs, MAX_RUNS),
        ("cells of data (runs × frames × columns)", runs * frames * (n + 2), MAX_CELLS),
    ):
        if size > limit:
            raise InputError(f"That is {size:,} {what}, and the limit is {limit:,}; ask for fewer.")
    if noise > _MAX_NOISE:
        raise InputError(f"noise is a share of the data's sd, up to {_MAX_NOISE:,.0f}, not {noise:g}.")
    for_network, for_starts, for_noise = np.random.default_rng(seed).spawn(3)
    reactions, kinds = _draw_reactions(chosen, for_network), np.array(chosen.types or [(0, 0)], float)
    types = for_network.permutation(n) % len(kinds)
    lambdas, baselines = kinds[types].T.copy()
    times, starts = (chosen.dt * np.arange(frames)).round(12), for_starts.uniform(*chosen.start, (runs, n))
    if chosen.integrator == "euler":
        steps = float(chosen.dt), frames, chosen.flux_limit
        clean = np.array([euler(reactions.table, lambdas, baselines, x0, *steps) for x0 in starts])
        if not clean.max() < _DIVERGED * n * max(starts.max(), baselines.max()):
            raise ComputationError("The Euler steps diverged; use the accurate integrator or another seed.")
    else:
        network = _with_homeostasis(reactions, lambdas, baselines)
        clean = np.array([simulate(network, x0, times, rtol=1e-9).values for x0 in starts])
    sd = noise * float(clean.std())
    measured = clean + sd * for_noise.standard_normal(clean.shape)
    records = tuple(Run(f"run{r + 1}", times, values) for r, values in enumerate(measured))
    data = Dataset(reactions.species, records, source=preset)
    return Metabolism(chosen, reactions, lambdas, baselines, types, times, clean, sd, data)

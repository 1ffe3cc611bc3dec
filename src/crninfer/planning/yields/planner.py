"""From measured rows to the next batch: the step that `suggest` takes once and a campaign repeats."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from crninfer.errors import require_choice
from crninfer.planning.prices import Basket, Floats, Rows
from crninfer.planning.yields.acquisition import ACQUISITIONS
from crninfer.planning.yields.belief import Belief
from crninfer.planning.yields.choice import Choice
from crninfer.planning.yields.factors import Factor
from crninfer.planning.yields.gp import process_belief
from crninfer.planning.yields.kernels import KERNELS
from crninfer.planning.yields.policies import POLICIES
from crninfer.planning.yields.trees import ENSEMBLES, ensemble_belief

SURROGATES = ("gp", *ENSEMBLES)


@dataclass(frozen=True, eq=False)
class Experiments:
    """Every possible experiment, and the results so far."""

    factors: Sequence[Factor]
    values: Floats  # [row], NaN where not run
    span: tuple[float, float] | None = None  # the values that the target can take, if known
    minimise: bool = False
    failed: tuple[int, ...] = ()  # rows that were run but gave no number

    @property
    def known(self) -> Rows:
        return np.flatnonzero(~np.isnan(self.values))

    @property
    def run(self) -> NDArray[np.bool_]:
        """[row] Whether it has been run, with a result or without."""
        run = ~np.isnan(self.values)
        run[list(self.failed)] = True
        return run

    def showing(self, rows: Rows) -> Experiments:
        """The same table with only these rows measured."""
        values = np.full(len(self.values), np.nan)
        values[rows] = self.values[rows]
        return replace(self, values=values)

    @property
    def units(self) -> tuple[float, float]:
        """Centre and signed scale of standard units. A span comes first: early yields are mostly zero."""
        measured = self.values[self.known]
        if self.span:
            centre, scale = sum(self.span) / 2, (self.span[1] - self.span[0]) / 4
        elif len(measured):
            centre = float(measured.mean())
            scale = float(measured.std()) if np.ptp(measured) else abs(centre) or 1.0
        else:
            centre, scale = 0.0, 1.0
        return centre, -scale if self.minimise else scale

    def forecast(self, belief: Belief) -> tuple[Floats, Floats]:
        """Mean and standard deviation of a measurement, in the target's units."""
        centre, scale = self.units
        mean = centre + scale * belief.mean
        sd = abs(scale) * np.sqrt(belief.variance + belief.noise)
        return np.clip(mean, *self.span) if self.span else mean, sd


@dataclass(frozen=True)
class Planner:
    policy: str = "value"
    surrogate: str = "gp"
    kernel: str = "product"
    acquisition: str | None = None  # expected improvement for the default policy, GIBBON for the others

    def __post_init__(self) -> None:
        require_choice("policy", self.policy, POLICIES)
        require_choice("surrogate", self.surrogate, SURROGATES)
        require_choice("kernel", self.kernel, KERNELS)
        if self.acquisition is not None:
            require_choice("acquisition", self.acquisition, ACQUISITIONS)

    def predict(self, experiments: Experiments, rows: Rows, rng: np.random.Generator) -> Belief:
        """Trees need two measurements; until then the Gaussian process stands in."""
        known = experiments.known
        centre, scale = experiments.units
        values = (experiments.values[known] - centre) / scale
        if self.surrogate in ENSEMBLES and len(known) > 1:
            belief = ensemble_belief(self.surrogate, experiments.factors, known, values, rows, rng)
        else:
            belief = process_belief(KERNELS[self.kernel](experiments.factors), known, values, rows, rng)
        ends = [(end - centre) / scale for end in experiments.span or ()]
        return replace(belief, ceiling=max(ends, default=np.inf))

    def choose(
        self, experiments: Experiments, open_rows: Rows, empty: Basket, rng: np.random.Generator
    ) -> Plan:
        """Fill `empty`, whose costs cover the whole table, from `open_rows`."""
        rows = rng.permutation(open_rows)
        choice = Choice(
            replace(empty, costs=empty.costs.among(rows)),
            lambda: self.predict(experiments, rows, rng),
            self.acquisition or ("ei" if self.policy == "value" else "gibbon"),
            len(experiments.known),
            rng,
        )
        batch = POLICIES[self.policy](choice)
        return Plan(rows[list(batch.rows)], batch, choice)


@dataclass(frozen=True, eq=False)
class Plan:
    rows: Rows  # in the table; `batch` and `choice` number the open rows their own way
    batch: Basket
    choice: Choice

"""What a method hands back, and the record that it becomes."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from crninfer.data.dependence import conservation_laws
from crninfer.fitting.assessment.findings import jump_finding
from crninfer.fitting.likelihood.noise import RESOLUTION
from crninfer.fitting.optimisers.levenberg import FAILED
from crninfer.fitting.residuals.residual import Fit
from crninfer.network.model import Network
from crninfer.network.text import format_network
from crninfer.problem.pose import Measurements
from crninfer.problem.problem import Problem
from crninfer.results.columns import outlier_cells, without
from crninfer.results.record import (
    Claim,
    Finding,
    Inclusion,
    Model,
    NoiseEstimate,
    Order,
    Record,
    Start,
    misfits,
)
from crninfer.version import VERSION

STATUSES = ("converged", "stopped", "failed")  # in the optimiser's order


@dataclass(frozen=True, eq=False)
class Outcome:
    """With the data and the settings, it makes a Record."""

    networks: tuple[Model, ...]
    noise: NoiseEstimate
    findings: tuple[Finding, ...] = ()
    notes: tuple[str, ...] = ()
    starts: tuple[Start, ...] = ()
    # By default those of the best network, with no probability.
    reactions: tuple[Inclusion, ...] | None = None
    claims: tuple[Claim, ...] = ()
    orders: tuple[Order, ...] = ()
    held_out: float | None = None
    timed_out: bool = False
    extras: Mapping[str, Any] = field(default_factory=dict)


def start_record(index: int, fit: Fit, k: np.ndarray, objective: float) -> Start:
    value = float(objective) if fit.status != FAILED and np.isfinite(objective) else None
    return Start(index, STATUSES[fit.status], value, fit.iterations, tuple(k.tolist()))  # type: ignore[arg-type]


def record_of(
    command: str,
    measured: Measurements,
    problem: Problem,
    outcome: Outcome,
    seed: int,
    settings: Mapping[str, Any],
) -> Record:
    data, noise, best = measured.data, outcome.noise, outcome.networks[0]
    typical = np.hypot([*noise.sd.values()], data.scale / 2 * [noise.share.get(c, 0.0) for c in data.columns])
    fits = not misfits(outcome.findings)
    sd = np.maximum(np.fmin(typical, np.inf if fits else measured.roughness), RESOLUTION * data.scale)
    jumps = [jump_finding(measured.uncut or data, jump) for jump in measured.jumps]
    listed = tuple(Inclusion(estimate.reaction.equation, None) for estimate in best.estimates)
    record = Record(
        command=command,
        species=best.network.species,
        data=measured.whole,
        start_times=tuple(problem.samples.start_times.tolist()),
        networks=outcome.networks,
        reactions=listed if outcome.reactions is None else outcome.reactions,
        noise=noise,
        findings=tuple(sorted((*jumps, *outcome.findings), key=lambda finding: not finding.serious)),
        periods=measured.periods,
        held_out=None if jumps else outcome.held_out,
        notes=(*outcome.notes, *measured.notes),
        starts=outcome.starts,
        timed_out=outcome.timed_out,
        settings={name: _plain(value) for name, value in settings.items()},
        seed=int(seed),
        version=VERSION,
        extras=outcome.extras,
        claims=outcome.claims,
        orders=outcome.orders,
        sums={name: text for name, text in measured.sums.items() if name not in best.network.species},
        given_initial=np.pad(
            problem.initial.values, ((0, 0), (0, len(best.network.species) - len(problem.scale)))
        ),
    )
    return replace(record, conservation=tuple(conservation_laws(without(data, outlier_cells(record)), sd)))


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
        return format_network(value).splitlines()
    if hasattr(value, "to_dict"):
        return "table"
    return value if value is None or isinstance(value, str | int | float) else str(value)

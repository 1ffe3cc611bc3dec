"""What a method hands back."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from crninfer.fitting.optimisers.levenberg import FAILED
from crninfer.fitting.residuals.residual import Fit
from crninfer.results.record import Inclusion, Model, NoiseEstimate, Start


@dataclass(frozen=True, eq=False)
class Outcome:
    """With the data and the settings, it makes a Record."""

    networks: tuple[Model, ...]
    noise: NoiseEstimate
    problems: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    starts: tuple[Start, ...] = ()
    reactions: tuple[Inclusion, ...] | None = (
        None  # by default those of the best network, with no probability
    )
    timed_out: bool = False
    extras: Mapping[str, Any] = field(default_factory=dict)


def start_record(index: int, fit: Fit, k: np.ndarray, objective: float) -> Start:
    status = ("converged", "stopped", "failed")[fit.status]
    value = None if fit.status == FAILED else float(objective)
    return Start(index, status, value, fit.iterations, tuple(k.tolist()))  # type: ignore[arg-type]

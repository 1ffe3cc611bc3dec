"""The Python front door for SIR epidemics."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from crninfer.data.observe import ObserveLike
from crninfer.data.read import DataLike
from crninfer.errors import InputError, require_choice
from crninfer.fitting.sir import Outbreak, fit_outbreak
from crninfer.neural.sir import LEARNING_RATE, STEPS, train_outbreak
from crninfer.parallel import Progress, team
from crninfer.reporting.result import Result


def sir(
    data: DataLike,
    population: float,
    gamma: float | None = None,
    method: str = "ode",
    seed: int = 0,
    workers: int | None = None,
    *,
    noise: str | float = "species",
    correlation: str = "auto",
    observe: ObserveLike = None,
    ignore: Iterable[str] = (),
    steps: int = STEPS,
    learning_rate: float = LEARNING_RATE,
    progress: Progress | None = None,
) -> Result:
    """Estimate β, γ and R0, which are in the result's `extras`. docs/sir.md describes the arguments."""
    require_choice("method", method, ("ode", "pinn"))
    if seed < 0:
        raise InputError("seed must be zero or more.")
    outbreak = Outbreak.of(data, population, gamma, ignore, observe)
    model = outbreak.pose(noise, correlation)
    settings: dict[str, Any] = {"method": method, "population": population, "gamma": gamma}
    settings |= {"noise": noise, "correlation": correlation, "observe": observe}
    with team(workers, progress) as threads:
        if method == "ode":
            outcome = fit_outbreak(outbreak, model, seed, threads)
        else:
            outcome = train_outbreak(outbreak, model, steps, learning_rate, seed, threads)
            settings |= {"steps": steps, "learning_rate": learning_rate}
    outcome = replace(outcome, notes=(*outcome.notes, *outbreak.notes))
    return Result(**vars(outbreak.measured.record("sir", model.problem, outcome, seed, settings)))

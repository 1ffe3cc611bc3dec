"""`crninfer.sir`."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from crninfer.api.arguments import check_counts
from crninfer.data.read import DataLike, read_data
from crninfer.epidemic.outbreak import Outbreak, fit_outbreak
from crninfer.epidemic.training import LEARNING_RATE, STEPS, train_outbreak
from crninfer.errors import require_choice
from crninfer.fitting.likelihood.noise import Noise
from crninfer.fitting.outcome import record_of
from crninfer.parallel import Progress, team
from crninfer.problem.observe import ObserveLike
from crninfer.reporting.inputs import notes_inputs
from crninfer.reporting.result import Result


@notes_inputs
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
    time: str | int | None = None,
    run: str | int | None = None,
    species: str | int | None = None,
    condition: Iterable[str] = (),
    counts: str | None = None,
    steps: int = STEPS,
    learning_rate: float = LEARNING_RATE,
    progress: Progress | None = None,
) -> Result:
    """Estimate β, γ and R0, which are in the result's `extras`. docs/sir.md describes the arguments."""
    require_choice("method", method, ("ode", "pinn"))
    check_counts(seed, None)
    data = read_data(data, ignore, time=time, run=run, species=species, condition=condition)
    outbreak = Outbreak.of(data, population, gamma, observe, counts)
    problem = outbreak.pose()
    errors = replace(
        Noise.of(problem.samples, noise, correlation), flaws=()
    )  # counts are not weighed or calibrated
    settings: dict[str, Any] = {"method": method, "population": population, "gamma": gamma}
    settings |= {"noise": noise, "correlation": correlation, "observe": observe, "counts": counts}
    with team(workers, progress) as threads:
        if method == "ode":
            outcome = fit_outbreak(outbreak, problem, errors, seed, threads)
        else:
            outcome = train_outbreak(outbreak, problem, errors, steps, learning_rate, seed, threads)
            settings |= {"steps": steps, "learning_rate": learning_rate}
    return Result(**vars(record_of("sir", outbreak.measured, problem, outcome, seed, settings)))

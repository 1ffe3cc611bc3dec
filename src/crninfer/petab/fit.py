"""From a PEtab problem's starts to a record."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crninfer.errors import ComputationError
from crninfer.files import PathLike
from crninfer.fitting.mechanism import MAX_PROFILED_CONSTANTS, conclude, rivals_among
from crninfer.fitting.outcome import record_of, start_record
from crninfer.parallel import Workers
from crninfer.petab.problem import PetabProblem
from crninfer.petab.starts import DEFAULT_STARTS, Starts, read_ends
from crninfer.problem.pose import Measurements
from crninfer.results.record import SAME_OPTIMUM, Finding, Model, Record


def _fitted_table(petab: PetabProblem, model: Model) -> dict[str, list]:
    """The parameter table, with the estimates as its nominal values."""
    names = petab.posed.names
    values = petab.nominal | {key: float(model.values[names[key]][0]) for key in petab.unknowns}
    table = petab.tables.parameters.assign(nominalValue=pd.Series(values)).reset_index()
    cells = table.astype(str).where(table.notna(), "").replace({"estimate": {"0.0": "0", "1.0": "1"}})
    return cells.to_dict("list")


def _unconfirmed(deviances: np.ndarray) -> list[Finding]:
    if len(deviances) == 1 or np.count_nonzero(deviances < deviances.min() + 2 * SAME_OPTIMUM) > 1:
        return []
    message = (
        f"Only one of the {len(deviances):,} starts reached this optimum. More starts may find a better one."
    )
    return [Finding("starts", message)]


def fit_petab(
    petab: PetabProblem, count: int | None, ends: Sequence[PathLike] | None, seed: int, workers: Workers
) -> Record:
    """From `count` starts, or from the files that hold their `ends`."""
    starts = Starts(petab, seed)
    fits = starts.fits(
        read_ends(ends, count) if ends else starts.ends(range(count or DEFAULT_STARTS), workers)
    )
    shooting, settings = starts.shooting, {"starts": len(fits)}
    problem, best = shooting.problem, min(fits, key=lambda fit: fit.deviance)
    if best.deviance == np.inf:
        raise ComputationError(f"None of the {len(fits):,} starts could be integrated.")
    profile = len(best.theta) <= MAX_PROFILED_CONSTANTS
    outcome = conclude(shooting, best, workers, others=rivals_among(fits), profile=profile)
    constant, samples = shooting.noise.stated_constant, problem.samples
    outcome = replace(
        outcome,
        findings=(*outcome.findings, *_unconfirmed(np.array([fit.deviance for fit in fits]))),
        notes=("With so many parameters, the intervals come from the curvature alone.",) * (not profile),
        starts=tuple(
            start_record(i, fit, np.empty(0), fit.deviance / 2 - constant) for i, fit in enumerate(fits)
        ),
        extras={"petab": _fitted_table(petab, outcome.networks[0])},
    )
    measured = Measurements(problem.data, problem.data, {}, samples.roughness, samples.evidence)
    return replace(record_of("fit", measured, problem, outcome, seed, settings), conservation=())

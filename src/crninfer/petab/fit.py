"""From a PEtab problem's starts to a record."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from crninfer.errors import ComputationError
from crninfer.files import PathLike
from crninfer.fitting.conclusion import MAX_PROFILED_CONSTANTS, conclude
from crninfer.fitting.mechanism import rivals_among
from crninfer.fitting.outcome import record_of, start_record
from crninfer.fitting.residuals.residual import Fit
from crninfer.parallel import Workers
from crninfer.petab.problem import PetabProblem
from crninfer.petab.starts import DEFAULT_STARTS, Starts, read_ends
from crninfer.problem.pose import Measurements
from crninfer.results.record import SAME_OPTIMUM, Finding, Model, Record

# An optimum that 3% of starts reach is then missed once in ten thousand calls, not once in twenty.
_MOST_ROUNDS = 3


def _fitted_table(petab: PetabProblem, model: Model) -> dict[str, list]:
    """The parameter table, with the estimates as its nominal values."""
    names = petab.posed.names
    values = petab.nominal | {key: float(model.values[names[key]][0]) for key in petab.unknowns}
    table = petab.tables.parameters.assign(nominalValue=pd.Series(values)).reset_index()
    cells = table.astype(str).where(table.notna(), "").replace({"estimate": {"0.0": "0", "1.0": "1"}})
    return cells.to_dict("list")


def _is_confirmed(fits: list[Fit]) -> bool:
    deviances = np.array([fit.deviance for fit in fits])
    return int(np.count_nonzero(deviances < deviances.min() + 2 * SAME_OPTIMUM)) > 1


def _unconfirmed(fits: list[Fit]) -> list[Finding]:
    message = f"Only one of the {len(fits):,} starts reached this optimum, so there may be a better one."
    return [Finding("starts", message)] if len(fits) > 1 and not _is_confirmed(fits) else []


def _until_confirmed(starts: Starts, workers: Workers) -> list[Fit]:
    tables = []
    for first in range(0, _MOST_ROUNDS * DEFAULT_STARTS, DEFAULT_STARTS):
        tables.append(starts.ends(range(first, first + DEFAULT_STARTS), workers))
        if _is_confirmed(fits := starts.fits(pd.concat(tables))):
            break
    return fits


def fit_petab(
    petab: PetabProblem, count: int | None, ends: Sequence[PathLike] | None, seed: int, workers: Workers
) -> Record:
    """From `count` starts, from the files that hold their `ends`, or else from rounds until two starts agree."""
    starts = Starts(petab, seed)
    if ends:
        fits = starts.fits(read_ends(ends, count))
    else:
        fits = starts.fits(starts.ends(range(count), workers)) if count else _until_confirmed(starts, workers)
    shooting, settings = starts.shooting, {"starts": len(fits)}
    problem, best = shooting.problem, min(fits, key=lambda fit: fit.deviance)
    if best.deviance == np.inf:
        raise ComputationError(f"None of the {len(fits):,} starts could be integrated.")
    profile = len(best.theta) <= MAX_PROFILED_CONSTANTS
    outcome = conclude(shooting, best, workers, others=rivals_among(fits), profile=profile)
    constant, samples = shooting.noise.stated_constant, problem.samples
    outcome = replace(
        outcome,
        findings=(*outcome.findings, *_unconfirmed(fits)),
        notes=("With so many parameters, the intervals come from the curvature alone.",) * (not profile),
        starts=tuple(
            start_record(i, fit, np.empty(0), fit.deviance / 2 - constant) for i, fit in enumerate(fits)
        ),
        extras={"petab": _fitted_table(petab, outcome.networks[0])},
    )
    measured = Measurements(problem.data, problem.data, {}, samples.roughness, samples.evidence)
    return replace(record_of("fit", measured, problem, outcome, seed, settings), conservation=())

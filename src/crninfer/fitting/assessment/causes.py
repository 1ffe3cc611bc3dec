"""What the data hold that the model leaves out, and that would explain a fault of the fit."""

from collections.abc import Collection, Iterator

import numpy as np

from crninfer.data.dataset import Dataset, Run
from crninfer.network.expressions import TEMPERATURE
from crninfer.network.model import Network
from crninfer.network.names import quote
from crninfer.problem.conditions import groups, level, varying
from crninfer.problem.problem import Problem
from crninfer.results.record import Finding

_ALIKE = 0.3  # of the spread in ln k, that may be left among runs with one value of its cause
_DILUTED = 0.05  # less is within a laboratory's error in a loading


def _sorting(problem: Problem, runs: np.ndarray, logs: np.ndarray) -> Iterator[str]:
    data, network = problem.data, problem.network
    used = {*network.species, *network.formula_names, *problem.start_names}
    used |= {p.by for p in network.parameters if p.by} | {*varying(data, data.conditions)}
    used |= {TEMPERATURE} if network.reference else set()
    labels = (name for name in data.runs[0].labels if all(name in run.labels for run in data.runs))
    for name in dict.fromkeys(name for name in (*data.conditions, *labels) if name not in used):
        values = (level(data, name) if name in data.conditions else np.array(groups(data, name)))[runs]
        members = [logs[values == value] for value in np.unique(values)]
        # A value of its own for each run sorts any constants, so they must then follow its order.
        steps = np.diff([each.mean() for each in members])
        ordered = name in data.conditions and ((steps > 0).all() or (steps < 0).all())
        if max(map(np.ptp, members)) < _ALIKE * np.ptp(logs) and (len(members) < len(runs) or ordered):
            yield name


def cause_of(problem: Problem, runs: np.ndarray, logs: np.ndarray, what: str) -> str | None:
    """Advice that names the unused conditions and labels which sort these runs as their [run] ln k does."""
    if not (names := [*_sorting(problem, runs, logs)]):
        return None
    return (
        f"That goes with {' and '.join(names)}, which the model leaves out. "
        f"Put it in the rate law, or fit {what} 'by {quote(names[0])}'."
    )


def _dilution(run: Run) -> float:
    """The share by which its additions lower the concentration of something that was charged and does not react."""
    times = np.unique(run.times)
    return 1 - float(run.additions.passive((), times)[0].prod()) if run.additions and len(times) > 1 else 0.0


def undiluted(data: Dataset, network: Network, stated: Collection[str]) -> list[Finding]:
    """For the loadings in the rates. A condition that the user `stated` need not be an amount."""
    if not data.dosed:
        return []
    others = {TEMPERATURE, "pH", *stated, *network.species, *varying(data, data.conditions)}
    loadings = ", ".join(
        name for name in data.conditions if name in network.formula_names and name not in others
    )
    run = max(data.runs, key=_dilution)
    if not loadings or (size := _dilution(run)) < _DILUTED:
        return []
    message = (
        f"The additions dilute run {run.name} by {size:.0%}, but the loading of {loadings} is taken as steady, so "
        "its dilution may pass for decay or inhibition. To dilute it, fit reactions that have it on both sides."
    )
    return [Finding("diluted", message, size=size, run=run.name)]

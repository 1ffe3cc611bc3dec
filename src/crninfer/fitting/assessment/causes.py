"""What the data hold that the model leaves out, and that would explain a fault of the fit."""

from collections.abc import Iterator

import numpy as np

from crninfer.network.expressions import TEMPERATURE
from crninfer.network.names import quote
from crninfer.problem.conditions import groups, level, varying
from crninfer.problem.problem import Problem

_ALIKE = 0.3  # of the spread in ln k, that may be left among runs with one value of its cause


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

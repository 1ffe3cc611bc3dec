"""Linear relations among the columns: those that arithmetic put there, and those that chemistry did."""

import re

import numpy as np

from crninfer.data.dataset import Dataset
from crninfer.data.roughness import looks_noisy
from crninfer.network.names import format_side

_MANY = 30  # columns, past which smooth curves obey many relations by chance
MOST_WEIGHED = 10  # columns, past which there are too many choices of masses, and only equal ones are tried
_SUM_NAME = re.compile(r"total|sum\b|balance", re.IGNORECASE)


def _complete_rows(data: Dataset, centred: bool) -> np.ndarray:
    runs = data.undosed.runs if centred else data.runs
    blocks = [run.measured[np.isfinite(run.measured).all(axis=1)] for run in runs]
    return np.concatenate(
        [block - block.mean(axis=0) if centred and len(block) else block for block in blocks]
    )


def _relations(data: Dataset, sd: np.ndarray, below: float) -> tuple[np.ndarray, np.ndarray]:
    """The covariance within runs, and [relation, column]: combinations that vary by under `below` sds.

    Both are in units of `sd`. Columns that barely vary take part in no relation.
    """
    rows = _complete_rows(data, centred=True) / np.where(sd > 0, sd, np.inf)
    freedom = len(rows) - len(data.runs)
    covariance = rows.T @ rows / max(freedom, 1)
    moving = np.flatnonzero(np.diag(covariance) > 4 * below**2)
    if freedom < len(moving) + 2:
        return covariance, np.zeros((0, len(sd)))
    variances, directions = np.linalg.eigh(covariance[np.ix_(moving, moving)])
    relations = np.zeros(((variances < below**2).sum(), len(sd)))
    relations[:, moving] = directions[:, : len(relations)].T
    return covariance, relations


def computed_columns(data: Dataset, roughness: np.ndarray) -> tuple[np.ndarray, dict[str, str]]:
    """How much each column counts as evidence, and the columns that are sums of others, with their sums.

    Measured columns obey a relation only to within their noise, so one that holds far more tightly was computed.
    """
    _, relations = _relations(data, roughness, 0.25)
    noisy = len(relations) > 0 and looks_noisy(data)
    if len(relations) and not noisy:  # many smooth curves are nearly dependent without any arithmetic
        relations = _relations(data, roughness, 0.01)[1] if len(data.columns) <= 10 else relations[:0]
    overlap = (relations**2).sum(axis=0)
    involved = np.flatnonzero(overlap > 1e-3)
    rows, sums = _complete_rows(data, centred=False), dict[str, str]()
    for c in involved[::-1] if len(involved) <= _MANY else []:
        if noisy or _SUM_NAME.search(data.columns[c]):
            others = [j for j in involved if j != c and data.columns[j] not in sums]
            counts = np.linalg.lstsq(rows[:, others], rows[:, c])[0].round()
            error = np.sqrt(np.mean((rows[:, others] @ counts - rows[:, c]) ** 2))
            if counts.min(initial=0) >= 0 and np.count_nonzero(counts) >= 2 and error < 0.5 * roughness[c]:
                sums[data.columns[c]] = format_side((data.columns[j], n) for j, n in zip(others, counts) if n)
    return np.where(overlap > 1e-3, np.maximum(1 - overlap, 0.05), 1.0), sums


def _echelon(rows: np.ndarray) -> np.ndarray:
    """The same span with a pivot of 1 in each row, taken from the last columns where that is stable."""
    rows = rows.copy()
    for i in range(len(rows)):
        size = np.abs(rows[i:]).max(axis=0)
        pivot = np.flatnonzero(size > 0.2 * size.max())[-1]
        best = i + int(np.abs(rows[i:, pivot]).argmax())
        rows[[i, best]] = rows[[best, i]]
        rows[i] /= rows[i, pivot]
        rows -= np.outer(rows[:, pivot] - (np.arange(len(rows)) == i), rows[i])
    return rows


def apparent_masses(data: Dataset, sd: np.ndarray) -> np.ndarray:
    """[choice, column] Small whole masses under which the total stays constant in each run; perhaps none.

    The simplest come first. Few runs leave many totals constant by accident, so any one choice may be false.
    """
    n, rows = len(sd), _complete_rows(data, centred=True)
    if len(rows) < len(data.runs) + 3 or not np.isfinite(sd).all():
        return np.zeros((0, n))
    heaviest = 4 if n <= 6 else 3 if n <= MOST_WEIGHED else 1
    masses = (
        np.array(np.unravel_index(np.arange(heaviest**n), (heaviest,) * n)).T + 1.0
        if heaviest > 1
        else np.ones((1, n))
    )
    covariance = rows.T @ rows / (len(rows) - len(data.runs))
    variance, noise = ((masses @ covariance) * masses).sum(axis=1), masses**2 @ sd**2
    steady = (variance < 1.5**2 * noise) & (variance < 0.02 * masses**2 @ np.diag(covariance))
    if not steady.any():
        return masses[steady]
    # Masses that leave clearly more variation than the best ones are wrong, however simple they are.
    steady &= variance / noise < (1 + 8 / np.sqrt(len(rows))) * (variance / noise)[steady].min() + 1e-3
    return masses[steady][np.argsort(masses[steady].sum(axis=1), kind="stable")]


def conservation_laws(data: Dataset, sd: np.ndarray) -> list[str]:
    """Sums of columns with small whole coefficients that stay constant within each run, to within the noise."""
    covariance, relations = _relations(data, sd, 1.6)
    laws = list(apparent_masses(data, sd)[:1] * (np.diag(covariance) > 0))
    for row in _echelon(relations / np.where(sd > 0, sd, np.inf)) if len(sd) <= _MANY else ():
        for denominator in (1, 2, 3, 4, 6):
            counts = np.round(denominator * row)
            weights = counts * sd
            if np.abs(counts).max() <= 8 and weights @ covariance @ weights < 1.5**2 * (weights @ weights):
                if np.linalg.matrix_rank([*laws, counts]) > len(laws) and len(laws) < len(relations):
                    laws.append(counts if counts.sum() >= 0 else -counts)
                break
    return [_format_law(data.columns, counts) for counts in laws]


def _format_law(names: tuple[str, ...], counts: np.ndarray) -> str:
    added = format_side((name, n) for name, n in zip(names, counts) if n > 0)
    return " - ".join([added, *(format_side([(name, -n)]) for name, n in zip(names, counts) if n < 0)])

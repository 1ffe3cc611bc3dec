"""The residuals of every run, on a scale that a wrong model cannot widen."""

from dataclasses import replace

import numpy as np

from crninfer.data.roughness import roughness
from crninfer.reporting.plots.fits import MAX_POINTS, Comparison, colours_of, pairs
from crninfer.reporting.plots.panels import Panel, Series, thinned
from crninfer.reporting.wording import with_unit
from crninfer.results.columns import noise_sd
from crninfer.results.record import Record, misfits

_MARKED = 10  # runs; no eye tells more shapes apart
_FINEST = 1e-3  # of the residuals' size: on data without noise, the strip is then thinner than a line

RESIDUALS_CAPTION = {
    False: "The grey strip is ±2 standard deviations of the noise.",
    True: "The grey strip is ±2 times the scatter between neighbouring samples.",
}


def misses(record: Record) -> bool:
    """Whether the estimate of the noise has absorbed a misfit."""
    missed = not record.adequate or bool(misfits(record.findings))
    return missed and record.noise.model != "known"


def _errors(comparison: Comparison) -> list[np.ndarray]:
    """[run][row, column] With outliers. Under log-normal noise, a value of zero or less has none."""
    both = zip(comparison.record.data.runs, comparison.predicted)
    if comparison.record.noise.model != "lognormal":
        return [run.measured - predicted for run, predicted in both]
    with np.errstate(divide="ignore", invalid="ignore"):
        return [np.log(run.measured / predicted) for run, predicted in both]


def _scatter(comparison: Comparison, errors: list[np.ndarray]) -> np.ndarray:
    """[column] The roughness of the residuals, to which a smooth misfit adds little; NaN if they are too few."""
    kept = comparison.kept
    usable = [np.where(np.isfinite(e + run.measured), e, np.nan) for run, e in zip(kept.runs, errors)]
    rough = roughness(replace(kept, runs=tuple(replace(r, values=e) for r, e in zip(kept.runs, usable))))
    size = np.sqrt((np.ma.masked_invalid(np.concatenate(usable)) ** 2).mean(axis=0).filled(np.nan))
    return np.where(size > 0, np.clip(rough, _FINEST * size, size), np.nan)


def _standardised(comparison: Comparison) -> np.ndarray:
    """[row of any run, column] A value that came with a standard deviation keeps it."""
    record, errors, found = comparison.record, _errors(comparison), []
    scatter = _scatter(comparison, errors) if misses(record) else np.nan
    logs = record.noise.model == "lognormal"
    shares = np.array([record.noise.share.get(column, 0.0) for column in record.data.columns])
    for run, predicted, error in zip(record.data.runs, comparison.predicted, errors):
        sd = np.where(np.isnan(scatter), shares if logs else noise_sd(record, predicted), scatter)
        with np.errstate(divide="ignore", invalid="ignore"):
            found.append(error / (sd if logs or run.sd is None else np.where(run.sd > 0, run.sd, sd)))
    return np.concatenate(found)


def residual_panels(comparison: Comparison) -> list[Panel]:
    """Every run together. The worst fitted runs each have a marker, and any others are dots."""
    data, colours, z = comparison.record.data, colours_of(comparison.groups), _standardised(comparison)
    times, stray = np.concatenate([run.times for run in data.runs]), np.concatenate(comparison.outliers)
    z[stray] = np.nan_to_num(z[stray], nan=-np.finfo(float).max)
    marked = sorted(np.argsort(-comparison.run_misfit)[:_MARKED].tolist()) if len(data.runs) > 1 else []
    by_run = np.full(len(data.runs), -1)
    by_run[marked] = np.arange(len(marked))
    markers = np.repeat(by_run, [len(run.times) for run in data.runs])

    def series(c: int) -> Series:
        rows = np.flatnonzero(np.isfinite(z[:, c]) & ~stray[:, c])
        rows = rows[thinned(len(rows), MAX_POINTS)]
        points, outliers = np.array([times[rows], z[rows, c]]), pairs(times[stray[:, c]], z[stray[:, c], c])
        return Series(data.columns[c], colours[c], points, outliers=outliers, markers=markers[rows])

    labels = (
        with_unit("Time", data.time_unit),
        f"Residual / {'scatter' if misses(comparison.record) else 'noise sd'}",
    )
    names = tuple(map(comparison.run_name, marked))
    return [Panel("", [*map(series, group)], *labels, 2.0, marked=names) for group in comparison.groups]

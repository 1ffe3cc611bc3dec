"""Where each start of the optimiser ended, best first. A level step is an optimum that several found."""

import numpy as np

from crninfer.reporting.plots.panels import Panel, Series
from crninfer.reporting.plots.style import colour
from crninfer.results.record import SAME_OPTIMUM, Record, is_of_petab


def _behind(record: Record) -> np.ndarray:
    ends = np.sort([start.objective for start in record.starts if start.objective is not None])
    return ends - ends[:1]


def waterfall_panels(record: Record) -> list[Panel]:
    if not is_of_petab(record):
        return []
    behind = _behind(record)
    points, best = np.array([np.arange(len(behind)) + 1, np.log10(1 + behind)]), behind < SAME_OPTIMUM
    parts = [("at the best optimum", best), ("elsewhere", ~best)]
    series = [
        Series(name, colour(i), points[:, chosen]) for i, (name, chosen) in enumerate(parts) if chosen.any()
    ]
    return [Panel("", series, "Start, by rank", "log₁₀(1 + ln L behind the best)")]


def waterfall_caption(record: Record) -> str:
    behind, count = _behind(record), len(record.starts)
    failed = f" {count - len(behind):,} could not be integrated." * (len(behind) < count)
    best = np.count_nonzero(behind < SAME_OPTIMUM)
    return f"{best:,} of {count:,} starts came within {SAME_OPTIMUM} of the best.{failed}"

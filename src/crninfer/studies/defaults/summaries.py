"""The summary table and the figure of each study of the defaults, from its table of cases."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from crninfer.reporting.plots import style
from crninfer.studies.figure_parts import panels, share_with_interval, shared_legend

_TITLES = {
    "exact": "Exact network",
    "covered": "In the credible set",
    "claimed": "Probability claimed",
    "invented": "A term invented",
    "alarmed": "False alarm",
    "intervals": "Constants in interval",
    "right": "Prediction right",
    "inside": "Curve in the band",
    "reactions": "True net changes",
}


@dataclass(frozen=True)
class Summary:
    axes: list[str]  # of the grid: the figure has a line for each of the first, and a colour for any second
    shares: list[str]  # columns to average, and a panel each
    medians: list[str]

    def table(self, cases: pd.DataFrame) -> pd.DataFrame:
        groups = cases.assign(failed=cases["failure"] != "").groupby(self.axes, sort=False)
        counts = groups.agg(cases=("failed", "size"), failed=("failed", "sum"))
        return counts.join(groups[self.shares].mean()).join(groups[self.medians].median()).reset_index()

    def figure(self, cases: pd.DataFrame) -> Figure:
        lines, names = pd.factorize(cases[self.axes[0]])
        series = list(
            cases.assign(line=lines).groupby(self.axes[1] if self.axes[1:] else np.zeros(len(cases)))
        )
        height = 0.6 + len(names) * (0.1 + 0.1 * len(series))
        with panels(len(self.shares), 3, height, sharex=True, sharey=True) as (made, grid):
            for axes, share in zip(grid, self.shares):
                for index, (level, rows) in enumerate(series):
                    line, mean, limits = share_with_interval(rows[share], rows["line"])
                    shift = 0.6 * ((index + 0.5) / len(series) - 0.5)
                    bars = limits if rows[share].dtype == bool else None
                    axes.errorbar(mean, line + shift, xerr=bars, fmt="o", label=f"{self.axes[-1]} {level:g}")
                axes.set(title=_TITLES[share], xlim=(-0.05, 1.05), ylim=(len(names) - 0.5, -0.5))
                axes.set_yticks(range(len(names)), names)
                axes.xaxis.set_major_formatter(PercentFormatter(1))
                axes.grid(axis="x")
            if len(series) > 1:
                shared_legend(made, len(series))
        return made


SUMMARIES = {
    "suites": Summary(["suite"], ["exact", "covered", "claimed"], ["cpu_seconds"]),
    "laboratory": Summary(
        ["flaw", "size"], ["exact", "covered", "claimed", "invented", "alarmed", "intervals"], ["cpu_seconds"]
    ),
    "rate_laws": Summary(["family", "noise"], ["right", "inside", "reactions"], ["error", "cpu_seconds"]),
}


def published_figure(studies: pd.DataFrame, runs: pd.DataFrame) -> Figure:
    line = pd.Series(range(len(studies)), studies["study"])
    with panels(2, 2, 0.4 + 0.25 * len(studies), sharey=True) as (made, grid):
        for axes, column, title in zip(
            grid, ("error", "inside"), ("RMS error, of the range", "Points in the band")
        ):
            axes.plot(runs[column], line[runs["study"]], "o", color=style.MUTED, alpha=0.5, label="A run")
            axes.plot(studies[column], line, "|", markersize=14, markeredgewidth=2, label="The study")
            axes.set(title=title, xlim=(0, None), ylim=(len(studies) - 0.5, -0.5))
            axes.set_yticks(line, map(style.plain, line.index))
            axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
            axes.grid(axis="x")
        shared_legend(made, 2)
    return made

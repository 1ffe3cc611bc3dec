"""Figures for choosing experiments: held-out predictions, and the progress of campaigns."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crninfer.planning.yields.validation import scores
from crninfer.reporting.plots.style import MUTED, PALETTE, colour, figure, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PROGRESS = {"spent": "Money spent", "experiments": "Experiments run"}


def regression_figure(predictions: pd.DataFrame, target: str) -> Figure:
    """Held-out predictions against measurements, with bars of one standard deviation; a panel a model."""
    models = list(predictions.groupby("model", sort=False))
    columns = min(len(models), 4)
    rows = -(-len(models) // columns)
    with figure(rows, columns, (3.6 * columns + 0.6, 3.7 * rows), squeeze=False) as (made, panels):
        for axes, (model, part) in zip(panels.flat, models):
            axes.errorbar(
                part["measured"], part["predicted"], part["uncertainty"], fmt="o", lw=0.6, alpha=0.6
            )
            axes.axline((part["measured"].mean(),) * 2, slope=1, color=MUTED, lw=0.8)
            title = "{}\nR² {r2:.2f}, RMSE {rmse:.3g}, {coverage:.0%} within 1.96 sd".format(
                model, **scores(part)
            )
            axes.set(title=title, xlabel=f"Measured {plain(target)}", ylabel=f"Predicted {plain(target)}")
        for axes in panels.flat[len(models) :]:
            axes.set_visible(False)
    return made


def campaign_figure(histories: pd.DataFrame) -> Figure:
    """Mean best yield against money and against experiments; a column a start, and a line a policy."""
    starts = list(histories.groupby("start", sort=False))
    size = (3.0 * len(starts) + 1.6, 6.0)
    with figure(2, len(starts), size, squeeze=False, sharey=True) as (made, panels):
        for column, (start, part) in zip(panels.T, starts):
            for axes, (measure, label) in zip(column, _PROGRESS.items()):
                grid = np.linspace(0, part[measure].max(), 300)
                for i, (policy, runs) in enumerate(part.groupby("policy", sort=False)):
                    best = [
                        run["best"].to_numpy()[np.searchsorted(run[measure], grid, side="right") - 1]
                        for _, run in runs.groupby("seed")
                    ]
                    dashes = "-" if i < len(PALETTE) else "--"
                    axes.plot(grid, np.mean(best, axis=0), dashes, color=colour(i), label=policy)
                axes.set(title=f"Start {start}", xlabel=label)
        for axes in panels[:, 0]:
            axes.set_ylabel("Best yield (%)")
        made.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside right center")
    return made


def costs_figure(summary: pd.DataFrame) -> Figure:
    """Each policy's mean spending, and the campaigns that reached the goal; a panel a kind of cost."""
    kinds = list(summary.groupby(["costs", "budget"], sort=False))
    with figure(1, len(kinds), (3.6 * len(kinds) + 1.4, 3.8), squeeze=False, sharey=True) as (made, panels):
        for axes, ((costs, budget), part) in zip(panels.flat, kinds):
            policies = part.groupby("policy", sort=False)
            counts, spent = policies[["reached", "campaigns"]].sum(), policies["spent"].mean()
            bars = axes.barh(spent.index, spent, color=colour(0))
            axes.bar_label(bars, [f" {reached} of {total}" for reached, total in counts.to_numpy()])
            axes.margins(x=0.3)
            axes.set(title=f"{costs}, budget {budget:g}", xlabel="Money spent")
        panels[0, 0].invert_yaxis()
    return made

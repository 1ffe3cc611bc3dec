"""Figures of the metabolic study. Each takes the table that `FIGURES` names it by."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from crninfer.reporting.plots import style
from crninfer.studies.figure_parts import look, panels, shared_legend
from crninfer.studies.metabolism.source import SOURCE_BEST

_R2 = {"r2_constants": "R² of log10 k", "r2_stoichiometry": "R² of the stoichiometry"}
_MEASURES = ("r2_constants", "Our measure", "o", -0.12), ("r2_source", "The source's measure", "s", 0.12)
_WORST, _BEST = 1.0, 1e-5  # the ends of an axis of 1 − R²


def _noise(share: float) -> str:
    return f"{100 * share:g}% noise"


def _runs(count: int) -> str:
    return "1 run" if count == 1 else f"{count} runs"


def constants(table: pd.DataFrame) -> Figure:
    """True against fitted constants, with every seed of a preset in one colour."""
    groups, limits = table.groupby(["runs", "noise"]), (table["true_k"].min() / 4, table["true_k"].max() * 4)
    with panels(len(groups), table["noise"].nunique(), 2.2, sharex=True, sharey=True) as (figure, grid):
        for axes, ((runs, noise), cells) in zip(grid, groups):
            axes.loglog(limits, limits, color=style.MUTED, linewidth=0.6)
            for preset, rows in cells.groupby("preset"):
                fitted, layer = rows["k"].clip(*limits), 3 - len(rows) / len(cells)  # fewest points on top
                axes.plot(rows["true_k"], fitted, ".", markersize=3, alpha=0.6, label=preset, zorder=layer)
            axes.set_title(f"{_noise(noise)}, {_runs(runs)}")
        figure.supxlabel("True k", fontsize=9)
        figure.supylabel("Fitted k", fontsize=9)
        shared_legend(figure, 3)
    return figure


def grid(table: pd.DataFrame) -> Figure:
    """R² against the measured rank, on an axis that spreads out the values near 1."""
    groups, ticks = list(table.groupby("runs")), np.geomspace(_BEST, _WORST, 6)
    with panels(2 * len(groups), len(groups), 2.3, sharex="col", sharey=True) as (figure, all_axes):
        for index, axes in enumerate(all_axes):
            (runs, cells), score = groups[index % len(groups)], list(_R2)[index // len(groups)]
            for marker, (noise, rows) in zip(cycle("osD^v"), cells.groupby("noise")):
                shortfall = (1 - rows[score]).clip(_BEST, _WORST)
                axes.semilogy(rows["rank"], shortfall, marker, alpha=0.8, label=_noise(noise))
            axes.set(title=f"{_R2[score]}, {_runs(runs)}", ylim=(2 * _WORST, _BEST / 2))
            labels = [f"{1 - tick:g}" for tick in ticks]
            axes.set_yticks(ticks, [f"≥ {labels[0]}", *labels[1:-1], f"≤ {labels[-1]}"])
            axes.minorticks_off()
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.grid(axis="y")
        figure.supxlabel("Measured activity rank", fontsize=9)
        shared_legend(figure, 5)
    return figure


def ranks(table: pd.DataFrame) -> Figure:
    """Every seed's rank under each integrator, beside the published one."""
    with panels(2, 2, 2.6, sharey=True) as (figure, all_axes):
        for axes, homeostasis in zip(all_axes, (True, False)):
            cases = table[table["homeostasis"] == homeostasis]
            published = cases.groupby("preset")["published"].first()
            places = np.arange(len(published))
            axes.hlines(published, places - 0.4, places + 0.4, color=style.INK, label="Published")
            for offset, name, label in ((-0.2, "euler", "Euler steps"), (0.2, "accurate", "Accurate")):
                rows = cases[cases["integrator"] == name]
                spread = 0.25 * (rows["seed"].rank() / (len(rows) + 1) - 0.5)
                x = published.index.get_indexer(rows["preset"]) + offset + spread
                axes.plot(x, rows["rank"].astype(float), "o", alpha=0.8, label=label)
            diverged = f"{cases['rank'].isna().sum()} of {len(cases)} diverged"
            axes.set_title(f"{'With' if homeostasis else 'Without'} homeostasis; {diverged}")
            axes.set_xticks(places, published.index)
        all_axes[0].set(ylabel="Activity rank", ylim=(0, 100))
        shared_legend(figure, 3)
    return figure


def decoys(table: pd.DataFrame) -> Figure:
    """Precision and recall of each penalty against the measured rank, with a row for each cutoff."""
    groups = list(table.groupby("cutoff"))
    with panels(2 * len(groups), 2, 2.0, sharex=True, sharey=True) as (figure, all_axes):
        for index, axes in enumerate(all_axes):
            (cutoff, fits), score = groups[index // 2], ("precision", "recall")[index % 2]
            for penalty, rows in fits.groupby("penalty"):
                axes.plot(rows["rank"], rows[score], ls="", fillstyle="none", label=penalty, **look(penalty))
            axes.set_title(f"{score.capitalize()}, cutoff {cutoff}")
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
            axes.grid(axis="y")
        figure.supxlabel("Measured activity rank", fontsize=9)
        shared_legend(figure, 4)
    return figure


def source(table: pd.DataFrame) -> Figure:
    """Both measures for every seed, with a row for each kind of fit."""
    cases = table.groupby(["method", "integrator", "noise"], sort=False)
    steps = {"euler": "Euler steps", "accurate": "accurate"}
    labels = [f"{method}, {steps[integrator]}, {_noise(noise)}" for (method, integrator, noise), _ in cases]
    with panels(1, 1, 0.6 + 0.35 * len(labels)) as (figure, (axes,)):
        axes.axvline(SOURCE_BEST, color=style.MUTED, linewidth=0.8, label="The source's best")
        for score, label, marker, offset in _MEASURES:
            axes.plot(table[score], cases.ngroup() + offset, marker, alpha=0.8, label=label)
        axes.set_yticks(range(len(labels)), labels)
        axes.set(xlabel="R² of log10 k", ylim=(len(labels) - 0.5, -0.5))
        axes.set_xlim(right=1)
        axes.grid(axis="x")
        shared_legend(figure, 3)
    return figure


FIGURES = {"constants": constants, "grid": grid, "ranks": ranks, "decoys": decoys, "source": source}

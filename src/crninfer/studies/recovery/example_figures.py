"""Figures of the penalties, and of one cell of the recovery study."""

import numpy as np
import pandas as pd
from matplotlib.colors import LogNorm
from matplotlib.figure import Figure

from crninfer.fitting.optimisers.penalties import LARGEST, SMALLEST
from crninfer.reporting.plots import style
from crninfer.studies.figure_parts import label, look, need, one_cutoff, one_of_each, panels, shared_legend

_DASHES = ("-", "--", "-.", ":")


def _shown(table: pd.DataFrame, trajectories: pd.DataFrame) -> pd.DataFrame:
    rows = table[table["cell"] == trajectories["cell"].iloc[0]]
    return one_cutoff(rows) if "cutoff" in rows else rows


def _fitted(cells: pd.DataFrame, trajectories: pd.DataFrame, *families: str) -> list[pd.Series]:
    rows = _shown(cells, trajectories)
    rows = rows[rows["family"].isin(families) & (rows["status"] == "fitted")]
    return one_of_each(need(rows, f"{families[0]} fit of the example cell"))


def penalty_functions(penalties: pd.DataFrame) -> Figure:
    with panels(2, 2, 2.4) as (made, (linear, logarithmic)):
        for dashes, (name, rows) in zip(_DASHES, penalties.groupby("penalty", sort=False)):
            for axes in (linear, logarithmic):
                rise = rows["value"] - rows["value"].iloc[0]
                axes.plot(rows["k"], rise, dashes, color=look(str(name))["color"], label=name)
                axes.set(ylim=(0, 40), xlabel="Rate constant $k$")
        linear.set(xlim=(-0.03, 2), ylabel=r"pen($k$) $-$ pen($10^{-10}$)", title="Linear axis")
        logarithmic.set(xscale="log", xlim=(SMALLEST, LARGEST), title="Logarithmic axis")
        shared_legend(made, 4)
    return made


def fitted_trajectories(cells: pd.DataFrame, trajectories: pd.DataFrame) -> Figure:
    methods = _fitted(cells, trajectories, "penalised", "sindy", "search")
    with panels(len(methods), 3, 1.9, sharex=True, sharey=True) as (made, axes):
        for panel, method in zip(axes, methods):
            for index, (species, rows) in enumerate(trajectories.groupby("species")):
                data, truth, fit = (
                    rows[rows["source"] == name] for name in ("data", "truth", method["method"])
                )
                colour = style.colour(index)
                panel.plot(data["time"], data["value"], ".", color=colour, alpha=0.45, markersize=3)
                panel.plot(fit["time"], fit["value"], color=colour, label=f"{species}, data and fit")
                panel.plot(truth["time"], truth["value"], ":", color=style.INK, linewidth=0.8, label="Truth")
            panel.set_title(label(method), fontsize=9)
        made.supxlabel("Time", fontsize=9)
        made.supylabel("Concentration", fontsize=9)
        shared_legend(made, 4)
    return made


def estimates_by_start(
    cells: pd.DataFrame, trajectories: pd.DataFrame, estimates: pd.DataFrame, starts: pd.DataFrame
) -> Figure:
    methods, starts = _fitted(cells, trajectories, "penalised"), _shown(starts, trajectories)
    library = _shown(estimates, trajectories).drop_duplicates("candidate")
    named = library if len(library) <= 40 else library[library["true_k"] > 0]
    with panels(len(methods), 4, 4.6, sharey=True) as (made, axes):
        for panel, method in zip(axes, methods):
            rows = starts[starts["method"] == method["method"]].dropna(subset="loss").sort_values("loss")
            k = np.maximum(np.stack(list(rows["k"])).T, SMALLEST)
            edges = np.arange(len(rows) + 1) + 0.5, np.arange(len(k) + 1) - 0.5
            mesh = panel.pcolormesh(*edges, k, norm=LogNorm(SMALLEST, LARGEST), cmap="viridis")
            panel.set_title(label(method, "\n"), fontsize=9)
            panel.set_xticks([1, *range(5, len(rows) + 1, 5)])
        axes[0].set_yticks(named["candidate"], named["reaction"].str.replace("->", "→"), fontsize=7)
        axes[0].invert_yaxis()
        for text, true_k in zip(axes[0].get_yticklabels(), named["true_k"]):
            if true_k > 0:
                text.set(color=style.INK, fontweight="bold")
        made.supxlabel("Start, from the lowest loss to the highest (true reactions in bold)", fontsize=9)
        made.colorbar(mesh, ax=axes, label="Estimated constant", aspect=35)
    return made


def cutoff_gap(cells: pd.DataFrame, trajectories: pd.DataFrame, estimates: pd.DataFrame) -> Figure:
    methods, estimates = _fitted(cells, trajectories, "penalised", "sindy"), _shown(estimates, trajectories)
    with panels(len(methods), 3, 1.9, sharex=True, sharey=True) as (made, axes):
        for panel, method in zip(axes, methods):
            rows = estimates[estimates["method"] == method["method"]].sort_values("scaled", ascending=False)
            k, rank = np.maximum(rows["scaled"].to_numpy(), SMALLEST), np.arange(len(rows)) + 1
            true, kept = rows["true_k"].to_numpy() > 0, rows["kept"].to_numpy()
            if kept.any() and not kept.all():
                panel.axhspan(k[~kept].max(), k[kept].min(), color=style.GRID, label="Gap at the cutoff")
            panel.plot(rank[true], k[true], "o", color=style.colour(0), label="True reaction")
            panel.plot(rank[~true], k[~true], "x", color=style.colour(1), label="Other candidate")
            panel.set_yscale("log")
            panel.set_title(label(method), fontsize=9)
        made.supxlabel("Rank of the estimate", fontsize=9)
        made.supylabel("Estimated constant", fontsize=9)
        shared_legend(made, 3)
    return made

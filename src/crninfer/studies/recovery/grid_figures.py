"""Figures that compare methods over the grids of the recovery study."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from crninfer.reporting.plots import style
from crninfer.studies.figure_parts import (
    EXACT,
    at_default_strength,
    by_method,
    kind,
    label,
    look,
    need,
    one_cutoff,
    one_of_each,
    panels,
    reference,
    say_lack,
    share_with_interval,
    shared_legend,
    variant,
)

_SHARE = (-0.04, 1.04)
_BINS = (0, 0.05, 0.2, 0.4, 0.6, 0.8, 0.95, 1.001)


def _defaults(cells: pd.DataFrame) -> pd.DataFrame:
    return need(at_default_strength(reference(cells)), "method at its default strength")


def recovery_heatmaps(cells: pd.DataFrame) -> Figure:
    cells = _defaults(cells)
    harmonic = 2 * cells["precision"] * cells["recall"] / (cells["precision"] + cells["recall"])
    methods = by_method(cells.assign(f1=harmonic.fillna(0.0)))
    k1, k18 = (np.unique(cells[name]) for name in ("k1", "k18"))
    with panels(len(methods), 4, 1.85, sharex=True, sharey=True) as (made, axes):
        for panel, (method, rows) in zip(axes, methods):
            f1, exact = (
                rows.pivot_table(name, "k18", "k1").reindex(index=k18, columns=k1).to_numpy(float)
                for name in ("f1", "exact")
            )
            image = panel.imshow(f1, origin="lower", vmin=0, vmax=1, cmap="cividis", aspect="auto")
            panel.plot(*np.nonzero(exact > 0.5)[::-1], "o", color="white", markeredgecolor=style.INK)
            panel.set_title(label(method, "\n"), fontsize=8.5)
            panel.set_xticks(range(len(k1)), [f"{k:g}" for k in k1], fontsize=8)
            panel.set_yticks(range(len(k18)), [f"{k:g}" for k in k18], fontsize=8)
        made.supxlabel("$k_1$  (X1 → X2)", fontsize=9)
        made.supylabel("$k_{18}$  (X1 + X2 → X3)", fontsize=9)
        text = "F1 score (dot: exact recovery)"
        made.colorbar(image, ax=axes, label=text, aspect=12 * (1 + len(methods) // 4))
    return made


def log_against_linear(cells: pd.DataFrame, starts: pd.DataFrame) -> Figure:
    cells = _defaults(cells)
    cells = need(cells[cells["family"] == "penalised"], "penalised fit")
    first = by_method(cells)[0][0]
    cells = cells[(cells["optimiser"] == first["optimiser"]) & (cells["units"] == first["units"])]
    penalties = [method["penalty"] for method in one_of_each(cells)]
    starts = starts.dropna(subset="loss").merge(cells[["cell", "method", "penalty", "scale"]])
    with panels(2, 2, 2.7) as (made, (sizes, shares)):
        for scale, shift, colour, marker in (("log", -0.19, 6, "o"), ("linear", 0.19, 5, "s")):
            tone: dict[str, Any] = {"color": style.colour(colour), "marker": marker, "linestyle": ""}
            for place, penalty in enumerate(penalties):
                inflation = starts.loc[
                    (starts["penalty"] == penalty) & (starts["scale"] == scale), "inflation"
                ]
                jitter = np.random.default_rng(0).uniform(-0.13, 0.13, len(inflation))
                sizes.plot(
                    place + shift + jitter, inflation, **tone, markersize=2, alpha=0.4, markeredgewidth=0
                )
            rows = cells[cells["scale"] == scale]
            places, share, errors = share_with_interval(rows["exact"], rows["penalty"].map(penalties.index))
            shares.errorbar(
                places.astype(float) + shift, share, errors, **tone, label=f"Optimised on the {scale} scale"
            )
        sizes.axhline(1, color=style.MUTED, linewidth=0.8)
        sizes.set(yscale="log", ylabel="Largest estimate / largest true constant", title="Every start")
        shares.set(ylim=_SHARE, ylabel=EXACT, title="Best start, after the cutoff")
        for axes in (sizes, shares):
            axes.set_xticks(range(len(penalties)), penalties)
            axes.set(xlim=(-0.5, len(penalties) - 0.5), xlabel="Penalty")
        shared_legend(made, 2)
    return made


def strength_sensitivity(cells: pd.DataFrame) -> Figure:
    cells = reference(cells)
    settings = cells["method"].str.replace(r"_x[^_]+", "", regex=True)
    swept = cells.assign(method=settings)[cells.groupby(settings)["strength"].transform("nunique") > 1]
    need(swept, "method at several strengths")
    first: dict[str, tuple[pd.Series, pd.DataFrame]] = {}
    for method, rows in by_method(swept):
        first.setdefault(kind(method), (method, rows))
    with panels(3, 3, 2.4, sharey=True) as (made, axes):
        for panel, metric, title in zip(
            axes, ("exact", "precision", "recall"), ("Exact", "Precision", "Recall")
        ):
            for name, (method, rows) in first.items():
                panel.plot(rows.groupby("strength")[metric].mean(), **look(name), label=label(method))
            panel.set(xscale="log", ylim=_SHARE, title=title)
        axes[0].set_ylabel("Mean over cells")
        made.supxlabel("Strength, as a multiple of the default", fontsize=9)
        shared_legend(made, 3)
    return made


def _recovery_along(axes: Axes, cells: pd.DataFrame, column: str, title: str) -> None:
    """The methods that span the most values of `column`, on the cells that all of them fitted."""
    spans = cells.groupby("method")[column].transform("nunique")
    methods = one_of_each(cells[spans == spans.max()])
    cells = cells[cells["method"].isin([method["method"] for method in methods])]
    cells = cells[cells.groupby("cell")["method"].transform("size") == len(methods)]
    values = np.unique(cells[column])
    for index, method in enumerate(methods):
        rows = cells[cells["method"] == method["method"]]
        _, share, errors = share_with_interval(rows["exact"], rows[column])
        places = np.arange(len(values)) + 0.05 * (index - (len(methods) - 1) / 2)
        dashes = "--" if str(method["optimiser"]) == "gauss-newton" else "-"
        axes.errorbar(
            places, share, errors, **look(kind(method)), ls=dashes, elinewidth=0.7, label=label(method)
        )
    axes.set_xticks(range(len(values)), [f"{value:g}" for value in values])
    axes.set(xlim=(-0.4, len(values) - 0.6), ylim=_SHARE, title=title, ylabel=EXACT)


def noise_and_size(cells: pd.DataFrame) -> Figure:
    cells = at_default_strength(one_cutoff(cells))
    views = [
        ("case-study", "noise", "Case study", "Standard deviation of the noise"),
        ("random", "species", "Random networks", "Species, and true reactions"),
    ]
    with panels(2, 2, 2.7) as (made, axes):
        for panel, (problem, column, title, axis) in zip(axes, views):
            if (rows := cells[cells["problem"] == problem]).empty:
                say_lack(panel, title.lower())
            else:
                _recovery_along(panel, rows, column, title)
                panel.set_xlabel(axis)
        shared_legend(made, 3)
    return made


def _reliability(axes: Axes, claimed: pd.Series, right: pd.Series, title: str) -> None:
    bins = pd.cut(claimed, _BINS, right=False, labels=False)
    _, share, errors = share_with_interval(right, bins)
    means = claimed.groupby(bins).agg(["mean", "size"])
    axes.plot([0, 1], [0, 1], color=style.MUTED, linewidth=0.8, linestyle="--")
    axes.errorbar(means["mean"], share, errors, fmt="o", color=style.INK, elinewidth=0.8)
    for mean, size in means.itertuples(index=False):
        axes.text(mean, 1.04, f"{size:,}", ha="center", rotation=90, fontsize=7, color=style.MUTED)
    axes.set_yticks(np.linspace(0, 1, 6))
    axes.set(xlim=(-0.07, 1.07), ylim=(-0.04, 1.2), title=title, xlabel="Probability given by the search")


def probability_calibration(cells: pd.DataFrame, estimates: pd.DataFrame) -> Figure:
    cells = need(one_cutoff(cells).dropna(subset="claimed"), "search")
    estimates = one_cutoff(estimates).dropna(subset="probability")
    with panels(2, 2, 2.8) as (made, (networks, reactions)):
        _reliability(networks, cells["claimed"], cells["exact"], "Best networks")
        _reliability(reactions, estimates["probability"], estimates["true_k"] > 0, "Single reactions")
        networks.set_ylabel("Share with the true rate equations")
        reactions.set_ylabel("Share that are in the true network")
    return made


def accuracy_against_time(cells: pd.DataFrame) -> Figure:
    methods = by_method(_defaults(cells))
    variants = list(
        dict.fromkeys(variant(method) for method, _ in methods if method["family"] == "penalised")
    )
    markers = dict(zip(variants, "osD^Pph<"))
    with panels(1, 1, 3.2) as (made, (axes,)):
        entries = {}
        for method, rows in methods:
            tone: dict[str, Any] = look(kind(method)) | {"markersize": 7, "linestyle": ""}
            if method["family"] == "penalised":
                entries[kind(method)] = Line2D([], [], color=tone["color"], linewidth=5)
                tone["marker"] = markers[variant(method)]
            else:
                tone["markersize"] = 11 if method["family"] == "search" else 7
                entries[label(method)] = Line2D([], [], **tone)
            _, share, errors = share_with_interval(rows["exact"], rows["method"])
            axes.errorbar([rows["cpu_seconds"].median()], share, errors, **tone, elinewidth=0.6)
        entries |= {
            name: Line2D([], [], color=style.MUTED, marker=m, linestyle="") for name, m in markers.items()
        }
        axes.set(xscale="log", ylim=_SHARE, xlabel="Median CPU seconds for one cell", ylabel=EXACT)
        style.legend(made, list(entries.values()), list(entries), loc="outside right center", fontsize=8)
    return made

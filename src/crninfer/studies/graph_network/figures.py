"""The figures of the graph-network study."""

from collections.abc import Callable
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from crninfer.reporting.plots import style

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

type Draw = Callable[[Axes, pd.DataFrame], None]
_METHODS = {"neural": ("graph network", "-", "o"), "mass-action": ("mass-action fit", ":", "x")}
_CASE = ["kinetics", "preset"]
_BEST = 1e-8  # the least 1 − R² that is drawn


def _noise(level: object) -> str:
    return f"{level:.0%} noise" if level else "no noise"


def _key(made: Figure, columns: int = 3) -> None:
    entries = {name: h for axes in made.axes for h, name in zip(*axes.get_legend_handles_labels())}
    if entries:
        made.legend(entries.values(), entries, loc="outside upper center", ncols=columns)


def _grid(table: pd.DataFrame, rows: list[tuple[Draw, str, str]]) -> Figure:
    """For the first seed, a column for each network, and each of `rows` at each level of noise."""
    if table.empty:
        with style.figure() as (made, axes):
            axes.set_title("No fit succeeded")
        return made
    table = table[table.seed == table.seed.min()]
    cases, levels = table.groupby(_CASE), sorted(set(table.noise))
    shape = len(rows) * len(levels), len(cases)
    with style.figure(*shape, (max(3.0 * shape[1], 5), 2.4 * shape[0] + 0.4), squeeze=False) as (made, axes):
        for column, ((kinetics, preset), case) in zip(axes.T, cases):
            for panel, ((draw, x_label, y_label), level) in zip(column, product(rows, levels)):
                draw(panel, case[case.noise == level])
                name = preset if kinetics == "mass-action" else f"{preset}, {kinetics}"
                panel.set(title=f"{name}, {_noise(level)}", xlabel=x_label, ylabel=y_label)
        _key(made)
    return made


def _curves(x: str, function: str | None = None) -> Draw:
    """The truth as a wide pale line under each method's, with a colour for each species."""

    def draw(panel: Axes, table: pd.DataFrame) -> None:
        table = table if function is None else table[table.function == function]
        for n, (_, species) in enumerate(table.groupby("species")):
            true = species.drop_duplicates(x)
            panel.plot(true[x], true["true"], color=style.colour(n), linewidth=4, alpha=0.25)
            for method, rows in species.groupby("method"):
                panel.plot(
                    rows[x], rows.fitted, _METHODS[str(method)][1], color=style.colour(n), linewidth=1.1
                )
        panel.plot([], [], color=style.INK, linewidth=4, alpha=0.25, label="truth")
        for name, line, _ in _METHODS.values():
            panel.plot([], [], line, color=style.INK, label=name)
        if len(table):  # a wrong model must not flatten the truth
            low, high = table["true"].min(), table["true"].max()
            panel.set_ylim(low - 0.3 * (high - low) * (low < 0), high + 0.3 * (high - low))

    return draw


def functions(table: pd.DataFrame) -> Figure:
    substrate = _curves("c", "substrate"), "Concentration", "Substrate function"
    return _grid(table, [substrate, (_curves("c", "homeostasis"), "Concentration", "Homeostasis")])


def rollout(table: pd.DataFrame) -> Figure:
    return _grid(table, [(_curves("time"), "Time", "Concentration")])


def embeddings(table: pd.DataFrame) -> Figure:
    def draw(panel: Axes, rows: pd.DataFrame) -> None:
        for n, (_, kind) in enumerate(rows.groupby("type")):
            panel.plot(
                kind.a0, kind.a1, "os"[n % 2], color=style.colour(n), alpha=0.6, label=f"true type {n}"
            )

    return _grid(table, [(draw, "Embedding $a_0$", "Embedding $a_1$")])


def constants(table: pd.DataFrame) -> Figure:
    def draw(panel: Axes, rows: pd.DataFrame) -> None:
        for n, (method, (name, _, marker)) in enumerate(_METHODS.items()):
            logs = np.log10(rows[rows.method == method][["true", "fitted"]].to_numpy())
            panel.plot(*logs.T, marker, color=style.colour(n), markersize=3, alpha=0.6, label=name)
        if len(rows):
            ends = np.log10([rows["true"].min(), rows["true"].max()])
            panel.plot(ends, ends, color=style.MUTED, linewidth=0.8)

    return _grid(table, [(draw, r"True $\log_{10} k$", r"Fitted $\log_{10} k$")])


def scores(table: pd.DataFrame) -> Figure:
    """1 − R² against the measured activity rank, with a column for each true rate law."""
    laws, levels = table.groupby("kinetics"), sorted(set(table.noise))
    measures = {"r2_k": r"$1 - R^2$ of $\log_{10} k$", "r2_homeostasis": "$1 - R^2$ of homeostasis"}
    size = max(3.6 * len(laws), 6), 5.6
    with style.figure(2, len(laws), size, squeeze=False, sharey="row", sharex=True) as (made, axes):
        for column, (kinetics, rows) in zip(axes.T, laws):
            for panel, (measure, label) in zip(column, measures.items()):
                for (level, method), part in rows.groupby(["noise", "method"]):
                    (name, _, marker), colour = _METHODS[str(method)], style.colour(levels.index(level))
                    error = np.maximum(1 - part[measure].astype(float), _BEST)
                    text = f"{name}, {_noise(level)}"
                    panel.semilogy(
                        part["rank"], error, marker, color=colour, markersize=6, alpha=0.8, label=text
                    )
                panel.set(title=f"True rates: {kinetics}", xlabel="Measured activity rank", ylabel=label)
                panel.grid(axis="y")
        _key(made, len(levels))
    return made


FIGURES = {draw.__name__: draw for draw in (scores, constants, functions, embeddings, rollout)}

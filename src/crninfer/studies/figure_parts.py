"""What the recovery study's figures share: which rows to show, and each method's name and look."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crninfer.fitting.optimisers.penalties import PENALTIES
from crninfer.reporting.plots import style

WIDTH = 7.2  # inches: two columns of a journal
EXACT = "Share of cells recovered exactly"
_KINDS = (*PENALTIES, "sindy", "search")
_COLOURS = dict(zip(_KINDS, (*style.PALETTE[:5], style.INK)))
_MARKERS = dict(zip(_KINDS, "osD^v*"))
_WORDS = {
    "bfgs": "BFGS",
    "gauss-newton": "Gauss-Newton",
    "sindy": "Reactive SINDy",
    "search": "Default search",
}


class NothingToDraw(Exception):
    """The configuration lacks what a figure shows."""


def need(rows: pd.DataFrame, what: str) -> pd.DataFrame:
    if rows.empty:
        raise NothingToDraw(what)
    return rows


def say_lack(axes: Axes, what: str) -> None:
    axes.set_axis_off()
    axes.text(0.5, 0.5, f"This configuration has no {what}.", ha="center", va="center", color=style.MUTED)


def one_cutoff(table: pd.DataFrame) -> pd.DataFrame:
    """The rows of the ratio cutoff, which sorts first, or else of a threshold."""
    return table[table["cutoff"] == table["cutoff"].min()]


def reference(cells: pd.DataFrame) -> pd.DataFrame:
    """The case study under one cutoff, at the noise level that has the most methods."""
    rows = need(one_cutoff(cells[cells["problem"] == "case-study"]), "case study")
    return rows[rows["noise"] == rows.groupby("noise")["method"].nunique().idxmax()]


def at_default_strength(cells: pd.DataFrame) -> pd.DataFrame:
    return cells[cells["strength"].fillna(1) == 1]


def kind(method: pd.Series) -> str:
    return method["penalty"] if method["family"] == "penalised" else method["family"]


def by_method(cells: pd.DataFrame) -> list[tuple[pd.Series, pd.DataFrame]]:
    """Each method's first row and all its rows, in the order of the figures: the published recipe first."""

    def place(method: pd.Series) -> tuple:
        variant = (str(method["optimiser"]), str(method["scale"]) != "log", str(method["units"]) != "raw")
        return (
            method["family"] != "penalised",
            method["family"] == "search",
            variant,
            _KINDS.index(kind(method)),
        )

    return sorted(
        ((rows.iloc[0], rows) for _, rows in cells.groupby("method")), key=lambda pair: place(pair[0])
    )


def one_of_each(cells: pd.DataFrame) -> list[pd.Series]:
    """For each penalty and each other family, the method nearest to the published settings."""
    chosen: dict[str, pd.Series] = {}
    for method, _ in by_method(need(at_default_strength(cells), "method at its default strength")):
        chosen.setdefault(kind(method), method)
    return list(chosen.values())


def variant(method: pd.Series) -> str:
    """A method's settings, apart from its penalty and strength."""
    parts = [_WORDS[method["optimiser"]], method["scale"]] if method["family"] == "penalised" else []
    return ", ".join(parts + (["natural units"] if str(method["units"]) == "natural" else []))


def label(method: pd.Series, separator: str = ", ") -> str:
    return separator.join(filter(None, [_WORDS.get(kind(method), kind(method)), variant(method)]))


def look(name: str) -> dict[str, Any]:
    """A penalty or family keeps its colour and marker in every figure."""
    return {"color": _COLOURS[name], "marker": _MARKERS[name], "markersize": 8 if name == "search" else 4.5}


def share_with_interval(outcomes: pd.Series, groups: pd.Series) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The groups, the share that is true in each, and the distances to its 95% Wilson limits."""
    table = outcomes.astype(float).groupby(groups).agg(["mean", "size"])
    share, pull = table["mean"].to_numpy(), 1.96**2 / table["size"].to_numpy()
    centre = (share + pull / 2) / (1 + pull)
    half = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return table.index.to_numpy(), share, np.abs([centre - half - share, centre + half - share])


@contextmanager
def panels(count: int, columns: int, height: float, **options: Any) -> Iterator[tuple[Figure, list[Axes]]]:
    """`count` panels in rows of `columns`, each row `height` inches."""
    columns = min(count, columns)
    rows = -(-count // columns)
    with style.figure(rows, columns, (WIDTH, 0.7 + rows * height), squeeze=False, **options) as (made, grid):
        for spare in range(count, rows * columns):
            grid.flat[spare].remove()
            grid.flat[spare - columns].xaxis.set_tick_params(labelbottom=True)
        yield made, list(grid.flat[:count])


def shared_legend(made: Figure, columns: int, place: str = "outside upper center") -> None:
    entries = {name: handle for axes in made.axes for handle, name in zip(*axes.get_legend_handles_labels())}
    style.legend(
        made, list(entries.values()), list(entries), loc=place, ncols=columns, fontsize=8, handlelength=4
    )

"""Figures of generated metabolic data sets, drawn from the folders that `crninfer generate` writes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.colors import BoundaryNorm, ListedColormap, PowerNorm
from matplotlib.figure import Figure

from crninfer.files import PathLike
from crninfer.network.model import Network
from crninfer.network.read import read_network
from crninfer.reporting.plots import style
from crninfer.studies.figure_parts import WIDTH, panels

_TRACES = 6


@dataclass(frozen=True, eq=False)
class Generated:
    """One run of a preset."""

    name: str
    rank: int
    network: Network
    times: np.ndarray  # [frame]
    values: np.ndarray  # [frame, species]

    @classmethod
    def read(cls, folder: PathLike) -> Generated:
        summary = json.loads(Path(folder, "summary.json").read_text(encoding="utf-8"))
        data = pd.read_csv(Path(folder, "data.csv"), index_col="time").drop(columns="experiment")
        network = Network(tuple(data.columns), read_network(Path(folder, "reactions.txt")).reactions)
        return cls(
            summary["preset"], summary["activity_rank"], network, data.index.to_numpy(), data.to_numpy()
        )


def activity(made: Generated) -> Figure:
    """Every metabolite's trace, a few of them in colour, above the same values as a heatmap."""
    count = made.values.shape[1]
    with style.figure(2, 1, (WIDTH, 5.0), sharex=True) as (figure, (traces, heatmap)):
        traces.plot(made.times, made.values, color=style.MUTED, linewidth=0.4, alpha=0.25)
        traces.plot(made.times, made.values[:, :_TRACES], linewidth=1.0)
        title = f"{made.name}: {count} metabolites, {len(made.network)} reactions, activity rank {made.rank}"
        traces.set(title=title, ylabel="Concentration")
        extent = made.times[0], made.times[-1], count - 0.5, -0.5
        image = heatmap.imshow(
            made.values.T, aspect="auto", extent=extent, norm=PowerNorm(0.5, 0), interpolation="nearest"
        )
        heatmap.set(xlabel="Time", ylabel="Metabolite")
        figure.colorbar(image, ax=heatmap, label="Concentration", pad=0.02)
    return figure


def stoichiometry(presets: Sequence[Generated]) -> Figure:
    matrices = [made.network.stoichiometry.toarray() for made in presets]
    limit = max(np.abs(matrix).max() for matrix in matrices)
    norm = BoundaryNorm([-limit - 1, -1.5, -0.5, 0.5, 1.5, limit + 1], 5)
    colours = ListedColormap([style.INK, style.colour(0), "white", style.colour(1), style.colour(2)])
    with panels(len(presets), 1, 1.7) as (figure, grid):
        for axes, made, matrix in zip(grid, presets, matrices):
            image = axes.imshow(matrix, aspect="auto", cmap=colours, norm=norm, interpolation="nearest")
            axes.set(title=made.name, ylabel="Metabolite")
        grid[-1].set_xlabel("Reaction")
        bar = figure.colorbar(image, ax=grid, label="Net change", pad=0.02, shrink=1 / len(grid), aspect=10)
        middles = (norm.boundaries[1:] + norm.boundaries[:-1]) / 2
        bar.set_ticks(middles, labels=["≤ −2", "−1", "0", "1", "≥ 2"])
    return figure


def singular_values(presets: Sequence[Generated]) -> Figure:
    with style.figure(size=(WIDTH, 3.6)) as (figure, axes):
        for index, made in enumerate(presets):
            values = np.linalg.svd(made.values, compute_uv=False)
            axes.semilogy(
                np.arange(len(values)) + 1,
                values / values[0],
                color=style.colour(index),
                marker="o",
                markersize=7,
                markevery=[made.rank - 1],
                label=f"{made.name}: rank {made.rank}",
            )
        axes.set(xlabel="Index", ylabel="Singular value / largest", ylim=(1e-5, 2))
        axes.grid(axis="y")
        figure.legend(loc="outside right upper")
    return figure

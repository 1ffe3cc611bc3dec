"""Where each optimiser ends."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from crninfer.reporting.plots.style import MUTED, colour, figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def loss_figure(cells: pd.DataFrame) -> Figure:
    """Each cell's best loss less the truth's; a row a penalty, and a column a problem."""
    rows, columns = cells["penalty"].nunique(), cells["problem"].nunique()
    with figure(rows, columns, (5.5 * columns, 3.4 * rows), squeeze=False, sharex=True) as (made, panels):
        for axes, ((penalty, problem), part) in zip(panels.flat, cells.groupby(["penalty", "problem"])):
            labels = []
            for i, ((optimiser, scale), own) in enumerate(part.groupby(["optimiser", "scale"], sort=False)):
                heights = i + np.linspace(-0.3, 0.3, len(own) + 2)[1:-1]
                axes.plot(own["loss_offset"], heights, "o", color=colour(int(scale == "linear")), alpha=0.7)
                labels.append(f"{optimiser}, {scale}: {own['exact'].sum()} of {len(own)}")
            axes.axvline(0, color=MUTED, lw=0.8)
            axes.set_yticks(range(len(labels)), labels)
            axes.set_xscale("symlog")
            axes.set(
                title=f"{problem}, {penalty}", xlabel="Loss less the truth's", ylim=(len(labels) - 0.5, -0.5)
            )
    return made

"""The figures of the SIR study."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from crninfer.reporting.plots import style

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_METHODS = {"ode": ("ODE fit", "-", "o"), "pinn": ("network", "--", "^")}


def _title(noise: object) -> str:
    return f"{noise:.0%} noise" if noise else "No noise"


def _by_noise(table: pd.DataFrame, draw: Callable, x_label: str, y_label: str) -> Figure:
    """A panel for each level of noise, and a colour for each true β."""
    levels = table.groupby("noise")
    colours = {b: style.colour(i) for i, b in enumerate(sorted(set(table.beta)))}
    count = max(len(levels), 1)
    with style.figure(1, count, (3.6 * count + 1.4, 3.3), squeeze=False, sharey=True) as (made, axes):
        for panel, (noise, rows) in zip(axes[0], levels):
            for beta, part in rows.groupby("beta"):
                draw(panel, part, colours[beta])
            panel.set(title=_title(noise), xlabel=x_label)
        first = axes[0, 0]
        first.set_ylabel(y_label)
        entries = dict(zip(*first.get_legend_handles_labels()[::-1]))
        keys = [first.plot([], [], "s", color=colour)[0] for colour in colours.values()]
        if len(table):
            names = [*(f"β = {beta:g}" for beta in colours), *entries]
            made.legend([*keys, *entries.values()], names, loc="outside right upper")
        else:
            first.set_title("No training succeeded")
    return made


def fits(curves: pd.DataFrame) -> Figure:
    def draw(panel: Axes, rows: pd.DataFrame, colour: str) -> None:
        for method, part in rows[rows.seed == rows.seed.min()].groupby("method"):
            name, line, _ = _METHODS[str(method)]
            panel.semilogy(part.time, part.counted, ".", color=colour, alpha=0.25, label="counts")
            panel.semilogy(part.time, part.fitted, line, color=colour, lw=0.8 + (line != "-"), label=name)

    return _by_noise(curves, draw, "day", "infected")


def training(steps: pd.DataFrame) -> Figure:
    def draw(panel: Axes, rows: pd.DataFrame, colour: str) -> None:
        panel.axhline(rows.beta.iloc[0], color=colour, ls=":", lw=1, label="truth")
        for _, part in rows.groupby("seed"):
            panel.plot(part.step, part.estimate, color=colour, lw=1, label="network")

    return _by_noise(steps, draw, "training step", "β")


def errors(estimates: pd.DataFrame) -> Figure:
    def draw(panel: Axes, rows: pd.DataFrame, colour: str) -> None:
        for method, part in rows.groupby("method"):
            name, _, marker = _METHODS[str(method)]
            panel.loglog(part.cpu_seconds, part.error.clip(lower=1e-12), marker, color=colour, label=name)

    return _by_noise(estimates, draw, "CPU seconds", "error in β")


FIGURES = {"fits": fits, "training": training, "errors": errors}

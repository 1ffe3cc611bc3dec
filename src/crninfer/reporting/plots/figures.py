"""The fit against the data, as a matplotlib figure."""

import math
import textwrap

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from crninfer.reporting.plots import style
from crninfer.reporting.plots.fits import Comparison
from crninfer.reporting.plots.panels import Panel

MAX_PANELS = 9
_WIDTH, _HEIGHT = 4.4, 3.2  # of a panel with its labels, in inches
_LEFT, _RIGHT, _BELOW, _ABOVE = 0.8, 0.15, 0.55, 0.35


class _Shown(Figure):
    def _repr_png_(self) -> bytes:
        """A notebook otherwise shows only figures that pyplot made."""
        return style.render(self)


def _draw(axes: Axes, panel: Panel) -> None:
    handles, (x_range, y_range) = [], panel.extent
    for series in panel.series:
        colour, dense = series.colour, series.points.shape[1] > 60
        if series.band is not None:
            axes.fill_between(series.curve[0], *series.band, color=colour, alpha=0.2, linewidth=0)
        handles += axes.plot(*series.curve, "--" if series.dashed else "-", color=colour)
        axes.plot(*series.points, "o", color=colour, markersize=2 if dense else 4, markeredgewidth=0)
        if series.limits.size:
            axes.plot(*series.limits, "v", color=colour, markerfacecolor="none")
        if series.outliers.size:
            times, values = series.outliers
            axes.plot(times, values.clip(*y_range), "x", color=colour, markersize=7, mew=1.5, clip_on=False)
    axes.set(xlim=x_range, ylim=y_range, xlabel=style.plain(panel.x_label), ylabel=style.plain(panel.y_label))
    axes.set_title(style.plain(textwrap.fill(panel.title, 48)), y=1.0, loc="right")
    axes.locator_params(nbins=5)
    names = [textwrap.fill(series.name, 36) for series in panel.series]
    style.legend(axes, handles, names, fontsize=8, loc="best")


def panel_figure(panels: list[Panel], caption: str = "") -> Figure:
    """Margins are fixed, since a layout engine would draw everything twice."""
    columns = 2 if len(panels) == 4 else min(len(panels), 3)
    rows, lines = math.ceil(len(panels) / columns), textwrap.wrap(caption, 68 * columns)
    foot = 0.17 * len(lines)
    width, height = _WIDTH * columns, _HEIGHT * rows + foot
    with style.styled():
        figure = _Shown((width, height), dpi=style.DPI)
        for index, panel in enumerate(panels):
            row, column = divmod(index, columns)
            left, bottom = column * _WIDTH + _LEFT, (rows - 1 - row) * _HEIGHT + _BELOW + foot
            size = (_WIDTH - _LEFT - _RIGHT) / width, (_HEIGHT - _BELOW - _ABOVE) / height
            _draw(figure.add_axes((left / width, bottom / height, *size)), panel)
        figure.text(0.1 / width, 0.06 / height, style.plain("\n".join(lines)), color=style.MUTED, size=8)
    return figure


def fit_figure(comparison: Comparison, runs: list[int] | None = None) -> Figure:
    shown = comparison.runs(MAX_PANELS) if runs is None else runs
    selection = comparison.selection(shown) if runs is None and comparison.chosen is None else ""
    panels = [panel for run in shown for panel in comparison.fit_panels(run)]
    return panel_figure(panels, comparison.caption(panels, selection))

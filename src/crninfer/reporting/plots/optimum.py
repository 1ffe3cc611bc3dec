"""The best run over time, and the region where its limits hold."""

from typing import TYPE_CHECKING

import numpy as np

from crninfer.network.expressions import TIME
from crninfer.planning.optimise.caveats import seen
from crninfer.planning.optimise.goal import expected
from crninfer.planning.optimise.optimise import BestRun, draws_for
from crninfer.planning.optimise.region import Slice, course_times, slices
from crninfer.planning.runs.space import unit_of_name
from crninfer.reporting.plots import style
from crninfer.reporting.wording import with_unit

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DRAWS = 200  # enough to place the edge of a region to a line's width
_COURSES = 4  # the objective and the first limits
_SURE, _LIKELY, _BEST = "#9FD8C3", "#E1F3EC", style.PALETTE[1]


def _label(best: BestRun, name: str) -> str:
    return style.plain(with_unit(name, unit_of_name(best.goal.space.record, name)))


def _likely(best: BestRun) -> float:
    return 0.5 if best.confidence > 0.5 else best.confidence / 2


def _draw_course(axes: Axes, best: BestRun, times: np.ndarray, outcomes: np.ndarray, title: str) -> None:
    """`outcomes` is [draw, time, side]."""
    for side, colour in zip(np.moveaxis(outcomes, 2, 0), (style.PALETTE[0], style.INK)):
        mean = expected(side)
        low, high = np.quantile(np.where(np.isfinite(side), side, mean), [0.025, 0.975], axis=0)
        axes.plot(times, mean, color=colour, lw=1.5 if np.ptp(side) else 1.0)
        axes.fill_between(times, low, high, color=colour, alpha=0.18, lw=0)
    sizes = np.abs(expected(outcomes))
    if np.isnan(sizes).any() and (typical := np.nanmedian(sizes)) > 0:  # a ratio that is endless at the start
        axes.set_ylim(*np.clip(axes.get_ylim(), -4 * typical, 4 * typical))
        axes.set_ylim(bottom=0 if np.nanmin(outcomes) >= 0 else None)
    axes.axvline(best.conditions[TIME], color=_BEST, lw=1)
    axes.set(title=style.plain(title[:44]), xlabel=_label(best, TIME))


def _draw_slice(axes: Axes, best: BestRun, each: Slice) -> None:
    if best.goal.limits:
        levels = [_likely(best), best.confidence, 1.01]
        axes.contourf(each.x, each.y, each.probability, levels, colors=[_LIKELY, _SURE])
    if (
        len(values := each.objective[np.isfinite(each.objective)])
        and np.ptp(values) > 1e-9 * np.abs(values).max()
    ):
        # By rank, since a ratio can be endless in one corner.
        heights = np.unique([float(f"{x:.3g}") for x in np.quantile(values, np.linspace(0.07, 0.93, 7))])
        lines = axes.contour(
            each.x, each.y, each.objective, heights, colors=style.MUTED, linewidths=0.7, linestyles="-"
        )
        axes.clabel(lines, fontsize=7, fmt="%.3g")
    covered = seen(best.goal.space.record)
    (left, right), (bottom, top) = (covered.get(name, (np.nan, np.nan)) for name in (each.across, each.up))
    axes.plot(
        [left, right, right, left, left], [bottom, bottom, top, top, bottom], "--", color=style.INK, lw=1
    )
    axes.plot(
        best.conditions[each.across],
        best.conditions[each.up],
        "*",
        ms=13,
        color=_BEST,
        clip_on=False,
        zorder=5,
    )
    axes.set(
        xlim=each.x[[0, -1]],
        ylim=each.y[[0, -1]],
        xlabel=_label(best, each.across),
        ylabel=_label(best, each.up),
    )


def _key(best: BestRun, sliced: bool) -> tuple[list, list[str]]:
    from matplotlib.lines import Line2D
    from matplotlib.patches import Patch

    key: dict = {"the best run, with 95% bands": Line2D([], [], color=style.PALETTE[0])}
    key["when to stop"] = Line2D([], [], color=_BEST, lw=1)
    if sliced:
        key["the best, at which other values are held"] = Line2D([], [], color=_BEST, marker="*", ms=11, lw=0)
        key[f"expected {best.goal.objective}"[:44]] = Line2D([], [], color=style.MUTED, lw=0.7)
        key["the range of the data"] = Line2D([], [], color=style.INK, ls="--", lw=1)
    if sliced and best.goal.limits:
        key[f"limits hold with probability {best.confidence:.0%} or more"] = Patch(color=_SURE)
        key[f"{_likely(best):.0%} or more"] = Patch(color=_LIKELY)
    return [*key.values()], [*key]


def optimum_figure(best: BestRun) -> Figure:
    from matplotlib.figure import Figure

    goal, draws = best.goal, draws_for(best.goal.space, _DRAWS, np.random.default_rng(0))
    cuts, times = list(slices(goal, draws, np.append(best.point, best.conditions[TIME]))), course_times(goal)
    outcomes = goal.outcomes(draws.solved, best.point, times)
    courses = [(goal.objective, outcomes[..., :1])]
    courses += [(text, outcomes[..., 1 + 2 * i : 3 + 2 * i]) for i, text in enumerate(goal.limits)][
        : _COURSES - 1
    ]
    courses = [each for each in courses if not np.allclose(each[1], each[1][0, 0], 1e-9, 0)] or courses
    with style.styled():
        width = max(7.5, 3.2 * len(cuts), 2.8 * len(courses))
        made = Figure((width, 3.0 + 4.0 * bool(cuts)), dpi=style.DPI, layout="constrained")
        rows = made.add_gridspec(1 + bool(cuts), height_ratios=[3, 1.8][not cuts :])
        for place, each in zip(rows[0].subgridspec(1, max(len(cuts), 1)), cuts):  # type: ignore[call-overload]
            _draw_slice(made.add_subplot(place), best, each)
        for place, (title, values) in zip(rows[-1].subgridspec(1, len(courses)), courses):  # type: ignore[call-overload]
            _draw_course(made.add_subplot(place), best, times, values, title)
        style.legend(made, *_key(best, bool(cuts)), loc="outside lower left", ncols=2)
    return made

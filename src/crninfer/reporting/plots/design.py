"""The rivals' predictions for the planned runs, and the outcome of the design study."""

from typing import TYPE_CHECKING

import numpy as np

from crninfer.planning.kinetics.design import Design
from crninfer.planning.kinetics.sheet import PlannedRun
from crninfer.reporting.differences import difference_of
from crninfer.reporting.estimates import rate_law
from crninfer.reporting.plots import style
from crninfer.results.record import Estimate, Model

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_RIVALS, _COLUMNS, _RUNS = 5, 4, 6  # the most that are drawn
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))


def _name(model: Model, estimate: Estimate) -> str:
    equation = estimate.reaction.equation
    return equation if estimate.mass_action else f"{equation} at {rate_law(model, estimate)}"


def difference(model: Model, best: Model) -> str:
    """How a rival differs from the best network, or else its name."""
    if model.name:
        return model.name
    adds, drops, laws = difference_of(model, best)
    parts = {"with": [_name(model, e) for e in adds], "without": [_name(best, e) for e in drops]}
    said = [f"{word} {', '.join(equations)}" for word, equations in parts.items() if equations]
    return "; ".join([*said, *(f"{own.reaction.equation} at {rate_law(model, own)}" for own, _ in laws)])


def _draw_run(row: list[Axes], plan: Design, run: PlannedRun) -> None:
    """The columns in which the rivals differ most, or in which a lone network is least sure."""
    data, times = plan.rivals.record.data, np.linspace(0, run.times[-1], 200)
    smooth, sampled = plan.rivals.forecast(run.start, times), plan.rivals.forecast(run.start, run.times)
    contrast = (sampled.mean[:_RIVALS] / sampled.sd).var(axis=0).sum(axis=0)
    if len(sampled.mean) == 1:
        contrast = (sampled.slopes**2).sum(axis=(0, 1, 2))
    for axes, c in zip(row, np.sort(np.argsort(-contrast)[: len(row)])):
        for j, (mean, shifts) in enumerate(zip(smooth.mean[:_RIVALS, :, c], smooth.shifts[:, :, c])):
            width = 1.96 * np.linalg.norm(shifts, axis=1)
            axes.plot(times, mean, color=style.colour(j), linestyle=_DASHES[j])
            axes.fill_between(times, mean - width, mean + width, color=style.colour(j), alpha=0.12, lw=0)
        axes.errorbar(
            run.times, sampled.mean[0, :, c], sampled.sd[:, c], fmt="o", ms=2.5, lw=0.8, color=style.INK
        )
        means, margin = smooth.mean[:_RIVALS, :, c], 3 * sampled.sd[:, c].max()
        axes.set_ylim(means.min() - margin - 0.1 * np.ptp(means), means.max() + margin + 0.1 * np.ptp(means))
        axes.set_title(style.plain(f"{run.name}: {data.columns[c]}"))
        axes.set_xlabel(style.plain(f"time since the start ({data.time_unit})" if data.time_unit else "time"))
    row[0].set_ylabel(style.plain(f"concentration ({data.unit})" if data.unit else "concentration"))


def design_figure(plan: Design) -> Figure:
    runs, models = plan.runs[:_RUNS], plan.rivals.models[:_RIVALS]
    columns = min(len(plan.rivals.record.data.columns), _COLUMNS)
    size = max(3.0 * columns, 7.5), 2.6 * len(runs) + 0.2 * len(models) + 0.6
    with style.figure(len(runs), columns, size, squeeze=False) as (made, axes):
        for row, run in zip(axes, runs):
            _draw_run(list(row), plan, run)
        names = [
            f"network {j + 1} ({model.probability:.1%}) {difference(model, models[0])}"[:110]
            if len(models) > 1
            else "the fitted network"
            for j, model in enumerate(models)
        ]
        names.append("planned samples, ± 1 sd of noise; bands are 95%, from each network's constants")
        handles = [*axes[0, 0].lines[: len(models)], axes[0, 0].containers[0]]
        style.legend(made, handles, names, loc="outside lower left")
    return made


def outcome_figure(table: pd.DataFrame) -> Figure:
    """The true network's probability before and after each kind of run, over the problems in rising order."""
    names = {"designed": "after a designed run", "random": "after a random run", "before": "before"}
    with style.figure(size=(5.6, 3.6)) as (made, axes):
        for column, name in names.items():
            axes.plot(np.arange(1, len(table) + 1), np.sort(table[column]), "o-", ms=3, label=name)
        axes.set(xlabel="problem, by rank", ylabel="probability of the true network", ylim=(-0.02, 1.02))
        axes.xaxis.get_major_locator().set_params(integer=True)
        made.legend(loc="outside upper center", ncols=3)
    return made

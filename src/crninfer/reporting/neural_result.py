"""What a graph network's result does differently: how it rolls forward, and what it saves and shows."""

from functools import lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

import numpy as np

from crninfer.errors import InputError, require_extra
from crninfer.reporting.plots.panels import Panel, Series, thinned
from crninfer.reporting.plots.style import PALETTE, colour
from crninfer.reporting.wording import with_unit
from crninfer.results.predict import ADDITIONS, Setting, Trajectory
from crninfer.results.record import Model, Record

if TYPE_CHECKING:
    from crninfer.neural.graph_dynamics import Dynamics

_MAX_ORDERS, _POINTS = 4, 80


@lru_cache(maxsize=1)
def _dynamics(record: Record) -> Dynamics:
    require_extra("neural", "jax", "equinox")
    from crninfer.neural.graph_dynamics import Dynamics

    return Dynamics.of(record)


def check(record: Record) -> None:
    """Refuse damaged weights. Without the extra they cannot be used, but the rest can still be read."""
    if find_spec("jax") and find_spec("equinox"):
        _dynamics(record)


def roll(
    record: Record,
    model: Model,
    times: np.ndarray,
    run: int,
    setting: Setting | None,
    uncertain: bool,
    measured: bool,
) -> Trajectory:
    """As `predict.roll`, with the learned functions. There is no spread, and every column is linear."""
    dynamics = _dynamics(record)
    if setting is not None:
        if ADDITIONS in setting:
            raise InputError("A graph network cannot predict a run with additions.")
        values = dynamics.roll([setting[name] for name in record.species], times)
    elif model.segments is not None:
        values = dynamics.roll_segments(*model.segments[run], times)
    else:
        values = dynamics.retrace(model.initial[run], times - record.start_times[run])
    return Trajectory(values @ model.observation.T if measured else values)


def _ranges(record: Record) -> np.ndarray:
    """[point, species] Even steps through the concentrations that each species was measured at."""
    values, view = np.concatenate([run.values for run in record.data.runs]), record.best.observation
    column = ((view != 0) & ((view != 0).sum(axis=1) == 1)[:, None]).argmax(axis=0)
    x = np.maximum(values[:, column] / view[column, np.arange(len(column))], 0.0)
    return np.linspace(np.fmin.reduce(x), np.fmax.reduce(x), _POINTS)


def learned_panels(record: Record) -> list[Panel]:
    """The substrate function at each order beside mass action, and the homeostasis of a few species."""
    dynamics, ranges, panels = _dynamics(record), _ranges(record), []
    inputs, x_label = dynamics.inputs, with_unit("Concentration", record.data.unit)
    for order in np.unique(inputs.order)[:_MAX_ORDERS]:
        c = np.linspace(0, ranges[:, inputs.species[inputs.order == order]].max(), _POINTS)
        series = [
            Series("learned", colour(0), curve=np.array([c, dynamics.substrate(c, order)])),
            Series("mass action", colour(6), curve=np.array([c, c**order]), dashed=True),
        ]
        panels.append(Panel(f"Substrate function, order {order:g}", series, x_label, f"g(c, {order:g})"))
    if record.extras["neural"]["homeostasis"]:
        flux, count = dynamics.homeostasis(ranges), len(record.species)
        series = [
            Series(record.species[i], colour(n), curve=np.array([ranges[:, i], flux[:, i]]))
            for n, i in enumerate(thinned(count, len(PALETTE)))
        ]
        title = "Homeostasis" + (f", for {len(series)} of {count} species" if len(series) < count else "")
        panels.append(Panel(title, series, x_label, "Rate of change"))
    return panels

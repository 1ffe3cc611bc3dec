"""The one place that tells a result with written rate laws from one whose laws a graph network learned."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from crninfer.reporting import neural_result
from crninfer.reporting.plots.panels import Panel
from crninfer.results import predict
from crninfer.results.record import Model, Record


class ResultKind(NamedTuple):
    roll: Callable[..., predict.Trajectory]  # with the arguments of `predict.roll`
    learned_panels: Callable[[Record], list[Panel]]
    check: Callable[[Record], None]  # of what was loaded, beyond the schema
    skipped_files: tuple[str, ...]


def _roll_steps(
    record: Record,
    model: Model,
    times: np.ndarray,
    run: int,
    setting: predict.Setting | None,
    uncertain: bool,
    measured: bool,
) -> predict.Trajectory:
    """A measured run goes by the Euler steps that it was fitted to."""
    if setting is not None or model.segments is None:
        return predict.roll(record, model, times, run, setting, uncertain, measured)
    from crninfer.fitting.residuals.steps import Stepper, in_segments

    stepper = Stepper(model.network, model.network.table.k, record.extras["euler_step"])
    values = in_segments(stepper.roll, *model.segments[run], times)
    return predict.Trajectory(values @ model.observation.T if measured else values)


_WRITTEN = ResultKind(predict.roll, lambda record: [], lambda record: None, ())
_STEPPED = _WRITTEN._replace(roll=_roll_steps)
# Reaction text and SBML would misstate a learned law.
_LEARNED = ResultKind(
    neural_result.roll, neural_result.learned_panels, neural_result.check, ("model.txt", "model.xml")
)


def kind_of(record: Record) -> ResultKind:
    return _LEARNED if "neural" in record.extras else _STEPPED if "euler_step" in record.extras else _WRITTEN

"""The one place that tells a result with written rate laws from one whose laws a graph network learned."""

from collections.abc import Callable
from typing import NamedTuple

from crninfer.reporting import neural_result
from crninfer.reporting.plots.panels import Panel
from crninfer.results import predict
from crninfer.results.record import Record


class ResultKind(NamedTuple):
    roll: Callable[..., predict.Trajectory]  # with the arguments of `predict.roll`
    learned_panels: Callable[[Record], list[Panel]]
    check: Callable[[Record], None]  # of what was loaded, beyond the schema
    skipped_files: tuple[str, ...]


_WRITTEN = ResultKind(predict.roll, lambda record: [], lambda record: None, ())
# Reaction text and SBML would misstate a learned law.
_LEARNED = ResultKind(
    neural_result.roll, neural_result.learned_panels, neural_result.check, ("model.txt", "model.xml")
)


def kind_of(record: Record) -> ResultKind:
    return _LEARNED if "neural" in record.extras else _WRITTEN

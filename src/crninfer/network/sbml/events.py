"""SBML's events. Raises ValueError for one that waits, or whose order among others would matter."""

from typing import Any

from crninfer.network.events import Event
from crninfer.network.expressions import TIME, names, nodes
from crninfer.network.foreign import is_equality, truth
from crninfer.network.sbml.mathml import read_math
from crninfer.network.sbml.symbols import Identifiers


def read_event(symbols: Identifiers, element: Any) -> Event | None:
    """None if it can never change anything."""
    model, trigger, delay = symbols.model, element.getTrigger(), element.getDelay()
    assignments = [each for each in element.getListOfEventAssignments() if each.isSetMath()]
    if trigger is None or not trigger.isSetMath() or not assignments:
        return None
    if delay is not None and delay.isSetMath() and read_math(model, delay.getMath(), symbols.meaning) != 0:
        raise ValueError("events with a delay are not supported")
    others = [each for each in model.getListOfEvents() if each.this != element.this]
    if others and element.isSetPriority():
        raise ValueError("events with a priority are not supported")
    condition = truth(read_math(model, trigger.getMath(), symbols.meaning))
    flowing = {TIME, *(symbols.species[key] for key in symbols.flowing)}
    if not flowing.isdisjoint(names(*filter(is_equality, nodes(condition)))):
        raise ValueError("its trigger tests for equality, which a solver can step over; use >= or <=")
    changes = {
        symbols.species[key]: symbols.as_concentration(key, read_math(model, each.getMath(), symbols.meaning))
        for each in assignments
        for key in [each.getVariable()]
    }
    theirs = {symbols.species[a.getVariable()] for other in others for a in other.getListOfEventAssignments()}
    reads = [] if element.getUseValuesFromTriggerTime() else names(*changes.values())
    if theirs.intersection([*reads, *([] if trigger.getPersistent() else names(condition))]):
        raise ValueError("it depends on whether another event of the same moment comes first")
    return Event(condition, tuple(changes.items()), not trigger.getInitialValue())

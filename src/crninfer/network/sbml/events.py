"""SBML's events. Raises ValueError for one that waits, or whose order among others would matter."""

from typing import Any

import libsbml

from crninfer.network.events import Event
from crninfer.network.expressions import names
from crninfer.network.sbml.mathml import read_math
from crninfer.network.sbml.symbols import Identifiers


def _tests_equality(node: Any) -> bool:
    own = node.getType() in (libsbml.AST_RELATIONAL_EQ, libsbml.AST_RELATIONAL_NEQ)
    return own or any(_tests_equality(node.getChild(i)) for i in range(node.getNumChildren()))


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
    if _tests_equality(trigger.getMath()):
        raise ValueError("its trigger tests for equality, which a solver can step over; use >= or <=")
    changes = {
        symbols.species[key]: symbols.as_concentration(key, read_math(model, each.getMath(), symbols.meaning))
        for each in assignments
        for key in [each.getVariable()]
    }
    event = Event(
        read_math(model, trigger.getMath(), symbols.meaning),
        tuple(changes.items()),
        not trigger.getInitialValue(),
    )
    theirs = {symbols.species[a.getVariable()] for other in others for a in other.getListOfEventAssignments()}
    reads = [] if element.getUseValuesFromTriggerTime() else names(*changes.values())
    if theirs.intersection([*reads, *([] if trigger.getPersistent() else names(event.condition))]):
        raise ValueError("it depends on whether another event of the same moment comes first")
    return event

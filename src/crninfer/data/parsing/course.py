"""One block, wide or long, as measured columns over time."""

import numpy as np

from crninfer.data.parsing.block import Block, Roles, having
from crninfer.data.parsing.choices import Choices
from crninfer.data.parsing.conditions import take_conditions
from crninfer.data.parsing.counters import drop_counters
from crninfer.data.parsing.headings import parse_heading, time_rank, unit_of
from crninfer.data.parsing.long import take_long, widen
from crninfer.data.parsing.measured import Course, measure
from crninfer.data.parsing.numbers import scan
from crninfer.data.parsing.runs import headed_runs, is_text, labelled_runs, restarted_runs, run_labels
from crninfer.data.parsing.times import read_times, time_order


def read_course(block: Block, choices: Choices, notes: list[str]) -> Course:
    """The block must have rows, and a time column."""
    roles = _roles(block)
    time = _take_time(block, roles)
    order = time_order(block, time)
    drop_counters(block, roles, time, order, notes)
    named = [j for j in having(roles, "run") if parse_heading(block.headings[j]).role != "run"]
    runs = headed_runs(block, roles)
    key, value = take_long(block, roles, runs, order, notes)
    keys, species = (np.zeros(len(block), int), [""]) if key is None else block.labels(key)
    runs = labelled_runs(block, roles, runs, keys, order, notes)
    date = next(iter(having(roles, "date")), None)
    times, time_unit = read_times(block, time, date, runs.codes, runs.codes * len(species) + keys, notes)
    runs = restarted_runs(block, roles, runs, keys, times, notes)
    conditions = take_conditions(block, roles, runs.codes, times, notes)
    columns = measure(block, roles, value, runs.codes * len(species) + keys, times, notes)
    given = np.any([~np.isnan(column.numbers.values) for column in columns.values()], axis=0)
    nameless = np.array([not name for name in species])[keys]
    for lacking, column, what in [(np.isnan(times), time, "time"), (nameless, key, "species")]:
        if column is not None and (given & lacking).any():
            cause = f"the row has values but no {what}. Fill it in, or remove the row."
            block.refuse(cause, column, int((given & lacking).argmax()))
    words = [j for j in having(roles, "species", "remark", "key") if j not in columns and is_text(block, j)]
    labels = run_labels(block, sorted(named + having(roles, "run", "label") + words), runs)
    course = Course(times, time_unit, *runs, [*columns.values()], conditions, labels)
    unit = next(iter(having(roles, "unit")), None)
    if value in columns:
        return widen(block, course, keys, species, unit, choices)
    if unit is not None and columns:
        units = {unit_of(cell) or cell for cell in block.text(unit) if cell}
        if len(units) > 1:
            block.refuse("the unit changes from row to row. Put one unit in each heading instead.", unit)
        shared = next(iter(units), None)
        return course._replace(measured=[m._replace(unit=m.unit or shared) for m in course.measured])
    return course


def _roles(block: Block) -> Roles:
    """Where a column is chosen for the runs or the species, another that is headed so is only a label."""
    roles = {j: block.heading(j) for j in range(len(block.headings))}
    taken = {"run", "key"} & set(block.roles.values())
    return {
        j: head._replace(role="label") if head.role in taken and j not in block.roles else head
        for j, head in roles.items()
        if head.role != "ignored"
    }


def _take_time(block: Block, roles: Roles) -> int:
    """Of several columns that tell the same time, the first that holds plain numbers."""
    time, *rivals = block.times()
    free = {j: block.headings[j] for j in roles if j != time and j not in block.roles and j not in rivals}
    rivals += [j for j, text in free.items() if time_rank(text) > 2 and text != "t"]
    if rivals and time not in block.roles:
        plain = {j: own.values for j in [time, *rivals] if not (own := scan(block, j)).unread}
        chosen = next(iter(plain), time)
        for j in rivals:
            if not plain or (j in plain and not _same_time(plain[chosen], plain[j])):
                block.refuse(
                    f"both {block.headings[time]!r} and {block.headings[j]!r} look like the time. Choose one "
                    "with --time, or put a species in square brackets."
                )
        time, rivals = chosen, [j for j in [time, *rivals] if j != chosen]
    for j in rivals:
        roles[j] = roles[j]._replace(role="time")
    block.roles = {j: role for j, role in block.roles.items() if role != "time"} | {time: "time"}
    del roles[time]
    return time


def _same_time(first: np.ndarray, second: np.ndarray) -> bool:
    """Whether one is the other in another unit, to within rounding at a hundredth of the span."""
    first, second = (np.nan_to_num(times) / (np.fmax.reduce(np.abs(times)) or 1) for times in (first, second))
    return bool((np.abs(first - second) < 0.01).all())

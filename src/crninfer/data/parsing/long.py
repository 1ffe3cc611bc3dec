"""Long tables, in which one column names the species and another holds their values."""

import numpy as np
import pandas as pd

from crninfer.data.parsing import limits
from crninfer.data.parsing.block import Block, Roles, having
from crninfer.data.parsing.choices import Choices
from crninfer.data.parsing.conditions import Condition
from crninfer.data.parsing.headings import Heading, folded, is_generic, parse_heading, unit_of
from crninfer.data.parsing.measured import Course, Measured
from crninfer.data.parsing.numbers import Numbers, convert, scan
from crninfer.data.parsing.runs import Runs, has_courses, is_text, parts_courses
from crninfer.data.parsing.trends import direction, opposed


def take_long(
    block: Block, roles: Roles, runs: Runs, order: np.ndarray, notes: list[str]
) -> tuple[int, int] | tuple[None, None]:
    """The columns that name the species and hold their values, if the table is long."""
    keys = sorted(having(roles, "key"), key=lambda j: roles[j].name.lower() == "name")
    if not keys and not having(roles, "value"):
        words = (j for j in having(roles, "species", "label") if block.columns[j].dtype == object)
        if not any(is_text(block, j) for j in words):
            return None, None
    values = having(roles, "value") or [
        j for j in having(roles, "species") if np.isfinite(scan(block, j).values).any()
    ]
    if keys and len(values) > 1:
        values = [j for j in values if is_generic(roles[j].name)] or values
    if keys and keys[0] in block.roles and len(values) != 1:
        block.refuse("a long table has one column of values. Head it 'value', or --ignore the others.")
    if len(values) != 1:
        return None, None
    value = values[0]
    if keys and (
        keys[0] in block.roles or roles[keys[0]].name.lower() != "name" or roles[value].role == "value"
    ):
        key: int | None = keys[0]
    elif (key := _find_key(block, roles, value, runs, order)) is not None:
        notes.append(f"Took the names in {block.headings[key] or key + 1!r} for species.")
    if key is None:
        return None, None
    del roles[key]
    return key, value


def _find_key(block: Block, roles: Roles, value: int, runs: Runs, order: np.ndarray) -> int | None:
    """Labels with a course each are species or runs. The values' heading and their trends say which."""
    values, generic = scan(block, value).values, is_generic(roles[value].name)
    columns = [
        j
        for j in having(roles, "species", "label", "key")
        if j != value and (parts_courses if is_text(block, j) else has_courses)(block, j, runs.codes, order)
    ]
    if not columns:
        return None

    def differ(column: int) -> bool:
        codes, names = block.labels(column)
        return opposed(direction(order[codes == i], values[codes == i]) for i in range(len(names)))

    differing = [j for j in columns if differ(j)]
    unknown = [j for j in columns if roles[j].role != "label"]
    if len(columns) == 1 and ("run" in block.roles.values() or (generic and runs.names != [""] and unknown)):
        return columns[0]
    if generic and len(differing) == 1:
        return differing[0]
    if doubtful := [j for j in unknown if generic or j in differing]:
        name = block.headings[doubtful[0]] or doubtful[0] + 1
        block.refuse(
            f"these may name species or runs. Pass --species {name!r} or --run {name!r}.", doubtful[0]
        )
    return None


def _require_distinct(block: Block, keys: np.ndarray, species: list[str], rows: np.ndarray) -> None:
    """Names that are nearly the same, and never measured together, may be one that was mistyped."""
    alike: dict[str, int] = {}
    for key, name in enumerate(species):
        other = alike.setdefault(folded(name), key)
        if other != key and not np.isin(rows[keys == key], rows[keys == other]).any():
            cause = f"{species[other]!r} and {name!r} may be one species or two. Spell them alike, or further apart."
            block.refuse(cause, row=int((keys == key).argmax()))


def widen(
    block: Block, long: Course, keys: np.ndarray, species: list[str], unit: int | None, choices: Choices
) -> Course:
    """A long table with a column for each species. The nth replicates at a time share a row."""
    _, shared_unit, numbers = long.measured[0]
    index = pd.DataFrame({"run": long.runs, "time": long.times})
    index["replicate"] = index.groupby(["run", "time", keys], dropna=False).cumcount()
    rows = index.groupby(list(index), sort=False, dropna=False).ngroup().to_numpy()
    first = np.unique(rows, return_index=True)[1]
    limits.require_size(block.source, len(first), len(species))
    _require_distinct(block, keys, species, rows)
    unit_codes, units = (np.zeros(len(block), int), [""]) if unit is None else block.labels(unit)

    def spread(cells: np.ndarray, own: np.ndarray, fill: float) -> np.ndarray:
        column = np.full(len(first), fill, cells.dtype)
        column[rows[own]] = cells
        return column

    measured = []
    conditions = [
        condition.at(first)._replace(values=pd.Series(condition.values).groupby(rows).first().to_numpy())
        for condition in long.conditions
    ]
    for key, own in pd.Series(keys).groupby(keys).indices.items():
        head = parse_heading(species[key])
        name = head.name if head.role in ("species", "temperature", "pH") else species[key]
        if not name or choices.takes("ignore", name, species[key]):
            continue
        target, factors = head.unit, np.ones(len(own))
        for code in pd.unique(unit_codes[own]):
            given = (unit_of(units[code]) or units[code]) or head.unit or shared_unit
            target = target or given
            factor = convert(np.ones(1), given, target)
            if factor is None:
                block.refuse(f"{name!r} is in both {target} and {given}, which do not convert.", unit)
            factors[unit_codes[own] == code] = factor
        values = spread(numbers.values[own] * factors, own, np.nan)
        chosen = choices.takes("condition", name, species[key])
        if head.role == "pH":
            conditions.append(Condition(Heading("pH", name), values))
        elif head.role == "temperature" or target in ("°C", "°F", "K"):
            conditions.append(Condition(Heading("temperature", name, target), values))
        elif chosen:
            conditions.append(Condition(Heading("condition", name, target), values))
        else:
            censored = None if numbers.censored is None else spread(numbers.censored[own], own, False)
            sd = None if numbers.sd is None else spread(numbers.sd[own] * factors, own, np.nan)
            measured.append(Measured(name, target, Numbers(values, censored, sd)))
    return long._replace(
        times=long.times[first], runs=long.runs[first], measured=measured, conditions=conditions
    )

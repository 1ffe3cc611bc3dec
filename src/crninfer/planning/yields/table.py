"""A user's table of possible experiments, as factors and results."""

import re
from collections.abc import Collection

import numpy as np

from crninfer.errors import InputError
from crninfer.planning.cells import Sheet, merge_levels, number
from crninfer.planning.prices import Floats, Rows
from crninfer.planning.yields.factors import Factor
from crninfer.planning.yields.molecules import BITS, parse_smiles
from crninfer.planning.yields.planner import Experiments

OUTPUT_COLUMNS = ("row", "predicted", "uncertainty", "to_buy", "spend")
"""What `suggest` adds. They never describe an experiment, so its rows can be pasted back."""

_PERCENTAGE = re.compile("yield|conversion|selectivity|purity|%", re.IGNORECASE)
_AS_CATEGORY = " If the column holds plain labels, name it in --categories."


def read_experiments(
    sheet: Sheet,
    target: str,
    ignore: Collection[str] = (),
    categories: Collection[str] = (),
    span: tuple[float, float] | None = None,
    minimise: bool = False,
) -> Experiments:
    values = sheet.numbers(target, " Leave the cell empty if the experiment has not been run.")
    for name in (*ignore, *categories):
        sheet.column(name)
    if span is not None and not -np.inf < span[0] < span[1] < np.inf:
        raise InputError(f"span must be a low and a higher finite value, not {span}.")
    if not len(values):
        raise sheet.error("there are no rows; list every possible experiment, one a row.")
    left_out = {target, *ignore, *OUTPUT_COLUMNS}
    names = [name for name in sheet.frame.columns if name not in left_out]
    factors = [_factor(sheet, name, name in categories) for name in names]
    if not factors:
        raise sheet.error(f"no column besides {target!r} describes the experiments.")
    return Experiments(factors, values, span or _usual_span(target, values), minimise)


def open_rows(experiments: Experiments) -> Rows:
    """Rows not yet run, leaving out any that repeats the conditions of a measured or an earlier row."""
    conditions = np.zeros(len(experiments.values), dtype=np.intp)
    for factor in experiments.factors:
        conditions = np.unique(conditions * len(factor.labels) + factor.codes, return_inverse=True)[1]
    first = np.unique(conditions, return_index=True)[1]
    return np.sort(np.delete(first, conditions[experiments.known]))


def _usual_span(target: str, values: Floats) -> tuple[float, float] | None:
    """A yield or the like runs from 0 to 100, or to 1 if it has been written as a fraction so far."""
    measured = values[~np.isnan(values)]
    if not _PERCENTAGE.search(str(target)) or (measured < -10).any() or (measured > 120).any():
        return None
    fraction = "%" not in str(target) and 0 < measured.max(initial=0) <= 1
    return (0.0, 1.0 if fraction else 100.0)


def _factor(sheet: Sheet, name: str, is_category: bool) -> Factor:
    codes, labels = sheet.levels(name)
    filled = [label for label in labels if label]
    if not is_category and filled:
        if 2 * sum(not np.isnan(number(label)) for label in filled) > len(filled):
            return _numbers(sheet, name, codes, labels)
        if "smiles" in str(name).casefold() or 2 * sum(map(_is_plainly_smiles, filled)) > len(filled):
            return _molecules(sheet, name, codes, labels)
    return Factor(name, "category", codes, labels, np.empty((len(labels), 0)))


def _is_plainly_smiles(text: str) -> bool:
    """Labels such as B, C and NO are valid SMILES by accident."""
    molecule = parse_smiles(text)
    return molecule is not None and molecule.atoms > 2


def _numbers(sheet: Sheet, name: str, codes: Rows, labels: list[str]) -> Factor:
    values = sheet.numbers(name, _AS_CATEGORY)
    if len(empty := np.flatnonzero(np.isnan(values))):
        raise sheet.error(
            "the cell is empty. Fill it, or leave the column out with --ignore.", name, empty[0]
        )
    levels, first, merged = np.unique(values, return_index=True, return_inverse=True)
    scaled = (levels - levels[0]) / (np.ptp(levels) or 1)
    return Factor(name, "number", merged, [labels[code] for code in codes[first]], scaled[:, None])


def _molecules(sheet: Sheet, name: str, codes: Rows, labels: list[str]) -> Factor:
    molecules = []
    for level, label in enumerate(labels):
        if (molecule := parse_smiles(label)) is None:
            raise sheet.error(
                f"{label!r} is not valid SMILES.{_AS_CATEGORY}", name, (codes == level).argmax()
            )
        molecules.append(molecule)
    merged, _ = merge_levels(codes, [molecule.smiles for molecule in molecules])
    first = codes[np.unique(merged, return_index=True)[1]]
    packed = np.frombuffer(b"".join(molecules[level].fingerprint for level in first), np.uint8)
    bits = np.unpackbits(packed).reshape(-1, BITS)
    return Factor(name, "molecule", merged, [labels[level] for level in first], bits)

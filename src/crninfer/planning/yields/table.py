"""A user's table of possible experiments, as factors and results."""

import warnings
from collections.abc import Collection

import numpy as np

from crninfer.planning.cells import NamedTable, listing, merge_levels, number
from crninfer.planning.prices import Rows
from crninfer.planning.yields.factors import Factor
from crninfer.planning.yields.molecules import BINS, parse_smiles
from crninfer.planning.yields.planner import Experiments
from crninfer.planning.yields.remarks import noted_failures, remarks, untried
from crninfer.planning.yields.target import read_target

OUTPUT_COLUMNS = ("row", "predicted", "uncertainty", "to_buy", "spend")
"""What `suggest` adds. They never describe an experiment, so its rows can be pasted back."""

_AS_CATEGORY = " If the column holds plain labels, name it in --categories."


def read_experiments(
    sheet: NamedTable,
    target: str,
    ignore: Collection[str] = (),
    categories: Collection[str] = (),
    span: tuple[float, float] | None = None,
    minimise: bool = False,
    priced: Collection[str] = (),
) -> Experiments:
    """A column that holds one of the items `priced` describes the experiments, whatever it looks like."""
    for name in (target, *ignore, *categories):
        sheet.column(name)
    if not len(sheet.frame):
        raise sheet.error("there are no rows; list every possible experiment, one a row.")
    values, failed, span = read_target(sheet, target, span)
    left_out = {target, *ignore, *OUTPUT_COLUMNS}
    names = [name for name in sheet.frame.columns if name not in left_out]
    kept = [name for name in names if name in categories or _holds_compounds(sheet, name, priced)]
    skipped = remarks(sheet, names, failed | ~np.isnan(values), kept)
    for name, reason in skipped.items():
        warnings.warn(
            f"{sheet.name}: skipped column {name!r}, which {reason}. "
            "If it describes the experiments, name it in --categories.",
            stacklevel=3,
        )
        if len(rows := np.flatnonzero(noted_failures(sheet, name) & np.isnan(values) & ~failed)):
            failed[rows] = True
            warnings.warn(
                f"{sheet.name}: not suggested again, since column {name!r} says that they failed: "
                f"data rows {listing([str(row + 1) for row in rows])}.",
                stacklevel=3,
            )
    factors = [_factor(sheet, name, name in categories) for name in names if name not in skipped]
    if not factors:
        raise sheet.error(f"no column besides {target!r} describes the experiments.")
    return Experiments(factors, values, span, minimise, tuple(np.flatnonzero(failed).tolist()))


def open_rows(experiments: Experiments) -> Rows:
    """Rows not yet run, leaving out any that repeats the conditions of one that was, or of an earlier row."""
    return untried((factor.codes for factor in experiments.factors), experiments.run)


def _holds_compounds(sheet: NamedTable, name: str, priced: Collection[str]) -> bool:
    if sheet.column(name).dtype.kind in "fiu":
        return False
    labels = [label for label in sheet.levels(name)[1] if label]
    return any(label in priced for label in labels) or _is_smiles_column(name, labels)


def _is_smiles_column(name: str, filled: list[str]) -> bool:
    return bool(filled) and (
        "smiles" in str(name).casefold() or 2 * sum(map(_is_plainly_smiles, filled)) > len(filled)
    )


def _factor(sheet: NamedTable, name: str, is_category: bool) -> Factor:
    codes, labels = sheet.levels(name)
    filled = [label for label in labels if label]
    if not is_category and filled:
        if 2 * sum(not np.isnan(number(label)) for label in filled) > len(filled):
            return _numbers(sheet, name, codes, labels)
        if _is_smiles_column(name, filled):
            return _molecules(sheet, name, codes, labels)
    return Factor(name, "category", codes, labels, np.empty((len(labels), 0)))


def _is_plainly_smiles(text: str) -> bool:
    """Labels such as B, C and NO are valid SMILES by accident."""
    molecule = parse_smiles(text)
    return molecule is not None and molecule.atoms > 2


def _numbers(sheet: NamedTable, name: str, codes: Rows, labels: list[str]) -> Factor:
    values = sheet.numbers(name, _AS_CATEGORY)
    if len(empty := np.flatnonzero(np.isnan(values))):
        raise sheet.error(
            "the cell is empty. Fill it, or leave the column out with --ignore.", name, empty[0]
        )
    levels, first, merged = np.unique(values, return_index=True, return_inverse=True)
    scaled = (levels - levels[0]) / (np.ptp(levels) or 1)
    return Factor(name, "number", merged, [labels[code] for code in codes[first]], scaled[:, None])


def _molecules(sheet: NamedTable, name: str, codes: Rows, labels: list[str]) -> Factor:
    molecules = []
    for level, label in enumerate(labels):
        if (molecule := parse_smiles(label)) is None:
            raise sheet.error(
                f"{label!r} is not valid SMILES.{_AS_CATEGORY}", name, (codes == level).argmax()
            )
        molecules.append(molecule)
    merged, _ = merge_levels(codes, [molecule.smiles for molecule in molecules])
    first = codes[np.unique(merged, return_index=True)[1]]
    counts = np.frombuffer(b"".join(molecules[level].fingerprint for level in first), np.uint8)
    return Factor(name, "molecule", merged, [labels[level] for level in first], counts.reshape(-1, BINS))

"""The files of a PEtab problem, read by the `petab` library."""

import math
import warnings
from collections.abc import Callable, Mapping
from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import petab.v1 as petab
import yaml

from crninfer.errors import InputError
from crninfer.files import PathLike, read_text


class _Kind(NamedTuple):
    read: Callable[[pd.DataFrame], pd.DataFrame]
    needed: tuple[str, ...]  # columns with an entry in every row
    numeric: tuple[str, ...] = ()  # columns of numbers, which are blank if they are left out


_TABLES = {
    "condition": _Kind(petab.get_condition_df, ("conditionId",)),
    "measurement": _Kind(
        petab.get_measurement_df,
        ("observableId", "simulationConditionId", "time", "measurement"),
        ("time", "measurement"),
    ),
    "observable": _Kind(petab.get_observable_df, ("observableId", "observableFormula", "noiseFormula")),
    "parameter": _Kind(
        petab.get_parameter_df,
        ("parameterId", "parameterScale", "estimate"),
        ("estimate", "nominalValue", "lowerBound", "upperBound"),
    ),
}


class Tables(NamedTuple):
    source: str
    model: Path
    conditions: pd.DataFrame
    measurements: pd.DataFrame
    observables: pd.DataFrame
    parameters: pd.DataFrame


def option(row: Mapping[str, Any], column: str, default: str = "") -> str:
    """The text of a cell that may be blank, in a column that may be left out."""
    return default if pd.isna(cell := row.get(column)) else str(cell).strip() or default


def _listed(names: Any) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def named_files(path: PathLike) -> dict[str, list[Path]]:
    """By kind, the files that a problem's YAML names. All are local, whatever they look like."""
    try:
        content = yaml.safe_load(read_text(path))
        if (version := str(content["format_version"])).split(".")[0] != "1":
            raise InputError(f"{path}: it is PEtab {version}, and only format 1 is read.")
        if len(content["problems"]) != 1 or len(_listed(content["problems"][0]["sbml_files"])) != 1:
            raise InputError(f"{path}: a PEtab problem must have exactly one SBML model.")
        if content.get("extensions"):
            raise InputError(f"{path}: cannot import the extension {', '.join(content['extensions'])}.")
        named = {**content["problems"][0], "parameter_files": content["parameter_file"]}
        return {
            kind: [Path(path).parent / name for name in _listed(named[f"{kind}_files"])]
            for kind in ("sbml", *_TABLES)
        }
    except KeyError as error:
        raise InputError(f"{path}: not a PEtab problem, since it has no {error}.") from None
    except yaml.YAMLError, TypeError, AttributeError:
        raise InputError(f"{path}: not the YAML file of a PEtab problem.") from None


def _table(path: Path, kind: str) -> pd.DataFrame:
    """All but its numeric columns stay text, since an id may look like a number."""
    read, needed, numeric = _TABLES[kind]
    text = StringIO(read_text(path))
    try:
        with warnings.catch_warnings(
            action="error", category=pd.errors.ParserWarning
        ):  # of rows that are cut
            table = pd.read_csv(text, sep="\t", index_col=False, dtype=str).dropna(how="all")
        for column in needed:
            if column not in table or table[column].isna().any():
                raise ValueError(f"every row needs an entry in the column {column}")
        for column in numeric:
            table[column] = [_number(cell, column) for cell in table.get(column, [math.nan] * len(table))]
        return read(table)
    except (ValueError, KeyError, AssertionError, pd.errors.ParserWarning) as error:
        raise InputError(f"{path}: not a PEtab {kind} table: {str(error).strip().rstrip('.')}.") from None


def _number(cell: Any, column: str) -> float:
    try:
        return int(cell) if column == "estimate" and cell in ("0", "1") else float(cell)
    except ValueError:
        raise ValueError(f"{column} must be a number, not {cell!r}") from None


def _joined(path: PathLike, kind: str, parts: list[Path]) -> pd.DataFrame:
    """Several files may define the same thing, if they agree."""
    if not parts:
        raise InputError(f"{path}: it names no {kind} table.")
    table = pd.concat([_table(each, kind) for each in parts], ignore_index=kind == "measurement")
    table = table[~table.reset_index().duplicated().to_numpy()]
    for key in table.index[table.index.duplicated()]:
        raise InputError(f"{path}: the {kind} {key} is defined twice.")
    return table


def read_tables(path: PathLike) -> Tables:
    files = named_files(path)
    return Tables(str(path), files["sbml"][0], *(_joined(path, kind, files[kind]) for kind in _TABLES))

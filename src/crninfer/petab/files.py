"""The files of a PEtab problem, read by the `petab` library."""

from io import StringIO
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import petab.v1 as petab
import yaml

from crninfer.errors import InputError
from crninfer.files import PathLike, read_text

_TABLES = {
    "condition": (petab.get_condition_df, ()),
    "measurement": (
        petab.get_measurement_df,
        ("observableId", "simulationConditionId", "time", "measurement"),
    ),
    "observable": (petab.get_observable_df, ("observableFormula", "noiseFormula")),
    "parameter": (petab.get_parameter_df, ("parameterScale", "estimate", "nominalValue")),
}


class Tables(NamedTuple):
    source: str
    model: Path
    conditions: pd.DataFrame
    measurements: pd.DataFrame
    observables: pd.DataFrame
    parameters: pd.DataFrame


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
    except (yaml.YAMLError, TypeError):
        raise InputError(f"{path}: not the YAML file of a PEtab problem.") from None


def _table(path: Path, kind: str) -> pd.DataFrame:
    reader, needed = _TABLES[kind]
    text = read_text(path)
    try:
        table = reader(pd.read_csv(StringIO(text), sep="\t", float_precision="round_trip").dropna(how="all"))
    except (ValueError, KeyError, AssertionError) as error:
        raise InputError(f"{path}: not a PEtab {kind} table: {str(error).strip().rstrip('.')}.") from None
    for column in needed:
        if column not in table:
            raise InputError(f"{path}: it has no column {column}.")
    return table


def read_tables(path: PathLike) -> Tables:
    files, tables = named_files(path), []
    for kind in _TABLES:
        if not files[kind]:
            raise InputError(f"{path}: it names no {kind} table.")
        tables.append(
            table := pd.concat(
                [_table(each, kind) for each in files[kind]], ignore_index=kind == "measurement"
            )
        )
        for key in table.index[table.index.duplicated()]:
            raise InputError(f"{path}: the {kind} {key} is defined twice.")
    return Tables(str(path), files["sbml"][0], *tables)

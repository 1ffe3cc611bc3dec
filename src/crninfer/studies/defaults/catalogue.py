"""The list of published kinetic studies. The Snakefile imports this."""

import csv
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from crninfer.errors import InputError
from crninfer.files import PathLike, read_text


def _study(row: Mapping[str, str]) -> dict[str, Any]:
    orders = (pair.rsplit("=", 1) for pair in row["orders"].split(";") if pair)
    return {key: row[key].strip() for key in ("followed", "file", "sha256")} | {
        "consumed": row["consumed"].split(";"),
        "orders": {name: float(order) for name, order in orders},
    }


def read_catalogue(path: PathLike) -> dict[str, dict[str, Any]]:
    """By name. config/README.md describes the columns."""
    rows = csv.DictReader(read_text(path).splitlines(), delimiter="\t", restval="")
    try:
        return {row["name"]: _study(row) for row in rows}
    except KeyError as error:
        raise InputError(f"{path}: it has no column {error}.") from None
    except ValueError:
        raise InputError(f"{path}, line {rows.line_num}: write the orders as A=1;B=0.5.") from None


def find_workbook(folder: PathLike, name: str, study: Mapping[str, Any]) -> Path:
    """Under the short name that a download gets, or else under its published one."""
    short = Path(folder, f"{name}.xlsx")
    return short if short.is_file() else Path(folder, study["file"])

"""A workbook's sheets as they look on the screen."""

import io
import re
import warnings
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

from crninfer.data.parsing import limits
from crninfer.data.parsing.sheets import NUMERIC, Sheet, spell
from crninfer.errors import InputError

WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_FORMATTED = (".xlsx", ".xlsm")  # those whose formats openpyxl reads; calamine gives values alone
_LITERAL = re.compile(r'"[^"]*"|[\\_*].')  # in a format, such a % is only shown and does not scale


def read_workbook(path: Path) -> list[Sheet]:
    """A hidden sheet comes back empty."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    sheets = []
    try:
        with CalamineWorkbook.from_filelike(io.BytesIO(path.read_bytes())) as book, warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of parts of a workbook that are not used here
            for about in book.sheets_metadata:
                source, rows = f"{path}, sheet {about.name!r}", []
                if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible:
                    sheet = book.get_sheet_by_name(about.name)
                    limits.require_size(source, sheet.total_height + 1, sheet.total_width + 1)
                    cells = sheet.to_python(skip_empty_area=False)
                    _require_clear_points(source, cells)
                    rows = [list(map(spell, row)) for row in cells]
                    _fill_merged(rows, sheet.merged_cell_ranges or [])
                sheets.append(Sheet(source, spell(about.name), rows, list(range(1, len(rows) + 1))))
            if path.suffix.lower() in _FORMATTED:
                from openpyxl import load_workbook

                formats = load_workbook(path, data_only=True, keep_links=False)
                for own, about in zip(sheets, book.sheets_metadata):
                    if own.rows:
                        _apply_formats(own, formats[about.name])
    except InputError:
        raise
    except (CalamineError, OSError, BadZipFile, LookupError, TypeError, ValueError, SyntaxError) as error:
        raise InputError(
            f"{path}: cannot read it as a workbook ({error}). Save it anew, or as CSV."
        ) from None
    return sheets


def _require_clear_points(source: str, cells: list[list[Any]]) -> None:
    """A true number's point is decimal. In text such as `1.200`, beside text such as `0,5`, it may not be."""
    texts = [
        (line, cell)
        for line, row in enumerate(cells, start=1)
        for cell in row
        if isinstance(cell, str) and cell
    ]
    if any(re.fullmatch(r"-?\d+,\d+", cell) for _, cell in texts):
        for line, cell in texts:
            if re.fullmatch(r"-?[1-9]\d{0,2}\.\d{3}", cell):
                raise InputError(
                    f"{source}, row {line}: the mark in {cell!r} may be decimal or set thousands apart. "
                    "Store the cell as a number."
                )


def _fill_merged(rows: list[list[str]], ranges: list[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """A cell that is merged downwards among the samples holds for each of its rows."""
    for (top, left), (bottom, right) in ranges:
        if (
            left == right
            and top < len(rows)
            and left < len(rows[top])
            and any(map(NUMERIC.fullmatch, rows[top]))
        ):
            for row in rows[top + 1 : bottom + 1]:
                row[left] = rows[top][left]


def _apply_formats(sheet: Sheet, formats: Any) -> None:
    """Write percentages as they are shown, and record what is hidden."""
    width = len(sheet.rows[0])
    for texts, cells in zip(sheet.rows, formats.iter_rows(1, len(sheet.rows), 1, width)):
        for j, cell in enumerate(cells):
            if type(cell.value) in (int, float) and "%" in _LITERAL.sub("", cell.number_format):
                texts[j] = f"{100 * cell.value:.15g}%"
    sheet.hidden_rows.update(line - 1 for line, row in formats.row_dimensions.items() if row.hidden)
    for columns in formats.column_dimensions.values():
        if columns.hidden:
            sheet.hidden_columns.update(range(columns.min - 1, min(columns.max, width)))


def without_hidden(sheet: Sheet, notes: list[str]) -> Sheet:
    """The sheet without its hidden rows, and with its hidden columns empty."""
    if not sheet.hidden_rows and not sheet.hidden_columns:
        return sheet
    lines = [sheet.lines[i] for i, row in enumerate(sheet.rows) if i in sheet.hidden_rows and any(row)]
    columns = [j + 1 for j in sorted(sheet.hidden_columns) if any(row[j] for row in sheet.rows)]
    for what, places in [("row", list(map(str, lines))), ("column", list(map(str, columns)))]:
        if places:
            listed = ", ".join(places[:10]) + " and more" * (len(places) > 10)
            notes.append(f"Skipped the hidden {what}{'s' * (len(places) > 1)} {listed} of {sheet.source}.")
    shown = [i for i in range(len(sheet.rows)) if i not in sheet.hidden_rows]
    rows = [
        ["" if j in sheet.hidden_columns else cell for j, cell in enumerate(sheet.rows[i])] for i in shown
    ]
    return Sheet(sheet.source, sheet.name, rows, [sheet.lines[i] for i in shown])

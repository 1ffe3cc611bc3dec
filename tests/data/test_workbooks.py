"""What only a workbook can hold: formats, merged cells and hidden ones."""

import datetime

import numpy as np
import pytest
from openpyxl import Workbook

from crninfer import InputError
from crninfer.data.description import describe
from crninfer.data.read import read_data

from .curves import NEAR, A, B, T, assert_runs


@pytest.fixture
def book(tmp_path):
    def book(rows, change=lambda sheet: None):
        book = Workbook()
        for row in rows:
            book.active.append(list(row))
        change(book.active)
        book.save(tmp_path / "runs.xlsx")
        return read_data(tmp_path / "runs.xlsx")

    return book


def test_durations_are_not_shifted(book):
    rows = [("Time", "A"), *zip([datetime.timedelta(hours=int(t) + 8) for t in T], A)]
    assert_runs(book(rows), [A], columns="A", times=60 * (T + 8))


def percent(sheet):
    for cell in sheet["B"][1:]:
        cell.number_format = "0.0%"
    for cell in sheet["C"][1:]:
        cell.number_format = '0.0"%"'


def test_percentages_are_read_as_shown(book):
    assert_runs(
        data := book([("t", "A", "B (%)"), *zip(T, A, 100 * B)], percent), (100 * A, 100 * B), columns="AB"
    )
    assert data.unit == "%"
    with pytest.raises(InputError, match="column 'B': these may be fractions"):
        book([("t", "A", "B"), *zip(T, A, B)], percent)


def test_merged_cells(book):
    values = np.column_stack([A, NEAR]).ravel()
    data = book([("t", "A"), *zip(T, A, NEAR)], lambda sheet: sheet.merge_cells("B1:C1"))
    assert_runs(data, [values], columns="A", times=T.repeat(2))
    data = book([("t", "A"), (0, 1), (None, 1.1), (5, 0.5)], lambda sheet: sheet.merge_cells("A2:A3"))
    assert data.runs[0].times.tolist() == [0, 0, 5]


def test_hidden_rows_and_columns_are_skipped_and_named(book):
    def hide(sheet):
        sheet.row_dimensions[2].hidden = sheet.column_dimensions["C"].hidden = True

    assert_runs(data := book([("t", "A", "area"), (0, 99, 1), *zip(T, A, B)], hide), [A], columns="A")
    assert "hidden row 2" in describe(data) and "hidden column 3" in describe(data)


def test_text_in_a_workbook_that_may_hold_thousands(book):
    assert book([("t", "A"), (1.234, "0,5")]).runs[0].times.tolist() == [1.234]
    with pytest.raises(InputError, match="row 2: the mark in '1.200'"):
        book([("t", "A"), ("1.200", "0,5")])


def test_a_note_beside_the_table(book):
    def note(sheet):
        sheet["D3"], sheet["E3"], sheet["D9"], sheet["E9"] = "MW", 106.1, "mass", 25

    assert_runs(book([("min", "A"), *zip(T, A)], note), [A], columns="A")

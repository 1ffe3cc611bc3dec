import numpy as np
import pandas as pd
import pytest

from crninfer import InputError
from crninfer.data.read import read_data
from crninfer.data.tables import read_table
from crninfer.problem.initial_table import read_initial_table

TABLE = pd.DataFrame(
    {"solvent": ["CCCC#N", "C#C", "none"], "well": ["1_1", "1_2", "2_1"], "Yield": [12.5, np.nan, 1.125]}
)
CLEAN = TABLE.to_csv(index=False)
DATA = read_data(pd.DataFrame({"run": [1, 2], "time": [1, 1], "A (mM)": [1, 2]}))


@pytest.fixture
def saved(tmp_path):
    def saved(text):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return tmp_path / "table.csv"

    return saved


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        TABLE.to_csv(),
        CLEAN.replace("Yield\n", "Yield\n,-,%\n"),
        TABLE.to_csv(index=False, sep=";", decimal=",", na_rep="n/a"),
        TABLE.to_csv(index=False, sep=" ", na_rep="-"),
        "Screen of May\nExported by,Ann\n\n# solvent, well\n" + CLEAN + ",,\nTotal,,13.625\n",
    ],
)
def test_plain_tables(saved, text):
    pd.testing.assert_frame_equal(read_table(saved(text)), TABLE)


def test_a_price_list_whose_names_end_in_numbers(saved):
    table = read_table(saved("Price list\nShop,Acme\n\nitem,price\nLigand 1,22\nLigand 2,5\n"))
    assert table.to_dict("list") == {"item": ["Ligand 1", "Ligand 2"], "price": [22, 5]}


def test_workbooks_and_frames(tmp_path):
    with pd.ExcelWriter(tmp_path / "table.xlsx") as book:
        pd.DataFrame({"About": ["A screen"]}).to_excel(book, sheet_name="About", index=False)
        TABLE.to_excel(book, sheet_name="Screen", index=False, startrow=2, startcol=1)
    pd.testing.assert_frame_equal(read_table(tmp_path / "table.xlsx"), TABLE)
    assert read_table(TABLE.set_index("well")).index.tolist() == ["1_1", "1_2", "2_1"]


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "no table"), ("a,a\n1,2\n", "named 'a'"), ("item,price\nx,1,5\ny,2,5\n", "no heading")],
)
def test_bad_tables(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_table(saved(text))


def test_initial_values(saved):
    text = "Starts\nRun;[A]₀ / µM;T;notes\n2;?;0,5;\n1,0;1500;;new flask\n3;1;1;\n"
    assert read_initial_table(saved(text), DATA) == {"1": {"A": 1.5}, "2": {"A": None, "T": 0.5}}
    frame = pd.DataFrame({"experiment": [2.0], "A": [3], "B": ["?"], "C": [None]})
    assert read_initial_table(frame, DATA) == {"2": {"A": 3, "B": None}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("A,B\n1,2\n", "needs an 'experiment' column"),
        ("run,A\n1,1\n22,1\n", "line 3, column 'run': data has no run '22'. Did you mean '2'"),
        ("run,A\n1,1\n1.0,1\n", "has a row already"),
        ("run,A (g/L)\n1,1\n", "cannot convert g/L"),
        ("run,A\n1,<1\n", "not a plain number"),
        ("run,A,pH\n1,1,3\n2,1,7\n", "differ in 'pH'"),
    ],
)
def test_bad_initial_values(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_initial_table(saved(text), DATA)

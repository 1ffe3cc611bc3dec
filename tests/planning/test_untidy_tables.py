"""Tables and price lists as people keep them."""

import warnings

import numpy as np
import pandas as pd
import pytest

from crninfer import InputError, suggest
from crninfer.planning.price_list import read_prices


@pytest.fixture
def saved(tmp_path):
    def saved(table, **options):
        table.to_csv(tmp_path / "table.csv", index=False, **options)
        return tmp_path / "table.csv"

    return saved


@pytest.fixture
def table(table):
    return table.reset_index(drop=True)


def with_cells(table, rows, cell, column="Yield"):
    table = table.astype({column: object})
    table.loc[rows, column] = cell
    return table


def quietly(*arguments, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("error", UserWarning)
        return suggest(*arguments, **options)


@pytest.mark.parametrize("word", ["nd", "n.d.", "N/A", "-", "failed", "trace", "NR", "no reaction", "<LOD"])
@pytest.mark.parametrize("in_a_file", [True, False])
def test_a_failed_experiment_is_not_proposed_or_bought_again(table, prices, saved, word, in_a_file):
    marked = with_cells(table, [50], word)
    marked.loc[60] = table.loc[50]
    with pytest.warns(UserWarning, match="in data row 51: taken as run"):
        rows = suggest(saved(marked) if in_a_file else marked, prices=prices, batch=99)
    assert set(rows.index) == set(range(4, 60)) - {50}
    assert rows.attrs["purchases"].keys() == {"CCP(CC)CC", "CP(C)c1ccccc1"}


@pytest.mark.parametrize("word", ["NA", "-", "#N/A", "not run", "TBD"])
def test_a_filler_in_every_open_row_means_not_run(table, saved, word):
    assert quietly(saved(table, na_rep=word)).index.equals(suggest(table).index)


def test_the_default_target_is_found_in_any_case(table):
    assert suggest(table.rename(columns=str.upper)).index.equals(suggest(table).index)


def test_a_failure_in_the_notes_counts(table):
    notes = with_cells(table.assign(Notes=""), [9], "Failed, black tar", "Notes")
    with pytest.warns(UserWarning) as caught:
        assert 9 not in suggest(notes, batch=99).index
    assert "failed: data rows 10" in str(caught[-1].message)


def test_signs_limits_and_decimal_commas_keep_their_values(table, saved):
    table.loc[:3, "Yield"] = [5, 12.5, 40.5, 99]
    written = with_cells(table, [0, 1, 2, 3], ["<5", "12,5 %", "40,5%", ">99"])
    with pytest.warns(UserWarning, match="'<5', '>99' in data rows 1, 4"):
        assert suggest(saved(written, sep=";"))["predicted"].equals(suggest(table)["predicted"])


@pytest.mark.parametrize("cell", [411, -999, 1e308, np.inf, "4l.1", "40 or 45"])
@pytest.mark.parametrize("heading", ["Yield", "NMR yield (24 h)", "ee (%)"])
def test_an_impossible_result_is_named(table, saved, cell, heading):
    with pytest.raises(InputError, match="data row 2, column"):
        suggest(saved(with_cells(table, [1], cell).rename(columns={"Yield": heading})), heading)


def test_a_span_admits_large_results_and_checks_them(table):
    table.loc[1, "Yield"] = 411
    assert suggest(table, span=(0, 500))["predicted"].max() > 120
    with pytest.raises(InputError, match="widen --span"):
        suggest(table, span=(0, 200))


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("TON", [20, 411, 60, 90]),
        ("Yield (mg)", [20, 411, 60, 90]),
        ("yield_g_per_L", [20, 411, 60, 90]),
        ("Yield", [90, 411, 600, 350]),
        ("ee (%)", [-95, -80, -90, -85]),
    ],
)
def test_other_scales_are_not_cut_to_100(table, heading, values):
    table.loc[:3, "Yield"] = values
    rows = quietly(table.rename(columns={"Yield": heading}), heading, batch=99)
    assert not rows["predicted"].between(0, 100).all()


@pytest.mark.parametrize(
    ("heading", "cells"),
    [
        ("Notes", ["check stirring", "fine"] * 30),
        ("Bemerkung", ["done"] * 4 + [None] * 56),
        ("Who", ["AB", None, "CD", None] + [None] * 50 + ["ask CD"] * 6),
        ("Progress", ["done"] * 4 + ["to do"] * 56),
        ("Conversion", [50, 60, 70, 80] + [None] * 56),
        ("Entry", list(range(1, 61))),
        ("Code", [f"AB-{i}" for i in range(60)]),
    ],
)
def test_a_remark_is_skipped_and_named(table, prices, saved, heading, cells):
    with pytest.warns(UserWarning, match=f"skipped column '{heading}'"):
        rows = suggest(saved(table.assign(**{heading: cells})), prices=prices)
    clean = suggest(table, prices=prices)
    assert rows.index.equals(clean.index)
    np.testing.assert_allclose(rows["predicted"], clean["predicted"])


def test_a_condition_that_looks_like_a_remark_stays(table):
    extra = table[:4].assign(Additive="LiCl", Yield=80.0)
    plain = pd.concat([extra, table.assign(Yield=np.nan)], ignore_index=True)
    assert len(quietly(plain, batch=99)) == 60
    twice = pd.concat([table.assign(Notes="dry"), table.assign(Notes="wet", Yield=np.nan)], ignore_index=True)
    assert len(quietly(twice, batch=200, categories="Notes")) == 116


@pytest.mark.parametrize("typed", ["Cs0Piv", "csopiv", "Cs OPiv", "CsOPvi", "CsPiv"])
def test_a_misspelt_item_is_not_free(table, prices, typed):
    ligands = {item: prices[item] for item in table["Ligand"]}
    with pytest.raises(InputError, match="Did you mean 'CsOPiv'.*other values too \\('KOAc', 'NaOH'\\)"):
        suggest(table, prices=ligands | {typed: 500}, budget=10)
    rows = quietly(table, prices=ligands | {"CsOPiv": 500, "KOAc": 0, "NaOH": 0}, budget=10, batch=99)
    assert "CsOPiv" not in set(rows["Base"])


def test_an_item_like_no_cell_is_named_only_beside_a_free_column(table, prices):
    quietly(table, prices=prices | {"CsOAc": 9})
    with pytest.warns(UserWarning, match="'caesium pivalate', and everything in 'Base' is taken as free"):
        suggest(table, prices={item: prices[item] for item in table["Ligand"]} | {"caesium pivalate": 9})


@pytest.mark.parametrize("separator", [",", ";"])
@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["$30", "$1,200.50", "5"], [30, 1200.5, 5]),
        (["$1,200", "USD 30", "$0.125"], [1200, 30, 0.125]),
        (["30 €", "1.200,50 €", "1.200 €"], [30, 1200.5, 1200]),
        (["€ 2,5", "1\xa0200 EUR", "1,125 €"], [2.5, 1200, 1.125]),
        (["CHF 1'200.50", "CHF 30.-"], [1200.5, 30]),
    ],
)
def test_prices_with_a_currency(saved, cells, values, separator):
    listed = pd.DataFrame({"item": list("abc")[: len(cells)], "price": cells})
    assert list(read_prices(saved(listed, sep=separator)).values()) == values
    assert list(read_prices(dict(zip("abc", cells))).values()) == values


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["$30", "30 €"], "one currency"),
        (["30 €", "1.200 €"], "two decimals"),
        (["$30", "$5/g"], "'\\$5/g' is not a number"),
        (["$30", "$-5"], "zero or more"),
        (["$30", "n/a"], "data row 2"),
    ],
)
def test_a_doubtful_price_is_asked_about(saved, cells, message):
    with pytest.raises(InputError, match=message):
        read_prices(saved(pd.DataFrame({"item": ["a", "b"], "price": cells})))

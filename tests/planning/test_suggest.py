from itertools import product

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from crninfer import InputError, suggest
from crninfer.cli import app
from crninfer.planning.prices import Basket, Costs
from crninfer.planning.yields.planner import SURROGATES
from crninfer.planning.yields.policies import POLICIES


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("budget", [None, 0, 31, 125])
def test_a_campaign_keeps_its_budget_and_pays_once(policy, budget, table, full, prices):
    def worth(rows):
        return sum(prices[item] for item in {*rows["Ligand"], *rows["Base"]})

    for seed in range(2):
        before = worth(table.dropna())
        rows = suggest(table, prices=prices, batch=3, budget=budget, policy=policy, seed=seed)
        assert len(rows) == 3 and rows.index.is_unique and rows["Yield"].isna().all()
        table.loc[rows.index, "Yield"] = full["Yield"]
        assert rows["spend"].sum() == pytest.approx(worth(table.dropna()) - before)
        assert budget is None or rows.attrs["total"] <= budget


@pytest.mark.parametrize("rate", [1e-4, 0.37, 1500])
def test_currency_does_not_matter(rate, table, prices):
    converted = {item: rate * price for item, price in prices.items()}
    for seed in range(3):
        rows = suggest(table, prices=prices, seed=seed, budget=80, row_cost=1)
        assert suggest(table, prices=converted, seed=seed, budget=80 * rate, row_cost=rate).index.equals(
            rows.index
        )


@pytest.mark.parametrize("surrogate", SURROGATES)
@pytest.mark.parametrize("value", [np.nan, 0.0, 42.0])
def test_no_or_constant_yields_and_zero_prices(surrogate, value, table, prices):
    table.iloc[:4, -1] = value
    rows = suggest(table, prices=dict.fromkeys(prices, 0), surrogate=surrogate, acquisition="gibbon")
    assert len(rows) == 5 and rows.attrs["total"] == 0
    assert rows["predicted"].between(0, 100).all() and (rows["uncertainty"] > 0).all()


def test_minimising_finds_the_valley():
    table = pd.DataFrame({"x": np.arange(41)})
    table["energy"] = ((table["x"] - 25.0) ** 2).where(table["x"] % 10 == 0)
    assert abs(suggest(table, "energy", batch=1, minimise=True)["x"].item() - 25) <= 3


def test_similarity_discounts_near_compounds():
    table = pd.DataFrame({"SMILES": ["CCCCCO", "CCCCCCO", "c1ccccc1"], "Yield": [5, None, None]})
    assert suggest(table, made="SMILES", budget=0.5)["SMILES"].tolist() == ["CCCCCCO"]
    assert suggest(table, made="SMILES").loc[2, "spend"] == 1


def test_one_molecule_in_two_spellings_and_roles_is_bought_once():
    table = pd.DataFrame({"a": ["CCO", "OCC", "CCO"], "b": ["OCC", "CCN", "CCN"], "Yield": np.nan})
    rows = suggest(table, prices={"C(C)O": 7, "NCC": 2})
    assert sorted(rows.index) == [0, 1] and rows.attrs["total"] == 9


def test_bad_input_is_named(table, full, prices):
    for message, changed in {
        "'Base' is partly priced": {"prices": {"KOAc": 1}},
        "data row 1, column 'Ligand': 'C1CC' is not valid": {"table": table.replace("CP(C)C", "C1CC")},
        "every experiment has been measured": {"table": full},
        "Did you mean 'Yield'": {"target": "yield"},
        "the cheapest costs 2": {"row_cost": 2, "budget": 1},
        "price of zero or more": {"prices": {"KOAc": -1}},
    }.items():
        with pytest.raises(InputError, match=message):
            suggest(**{"table": table, "prices": prices} | changed)


def test_a_batch_refuses_to_overspend():
    batch = Basket(Costs.of([["a"], ["a", "b"], ["c"]], {"a": 0.1, "b": 0.2, "c": 1}), 3, 0.3).add(0).add(1)
    assert batch.purchases == ({"a": 0.1}, {"b": 0.2})
    with pytest.raises(ValueError, match="no room or money"):
        batch.add(2)


def test_command_writes_the_batch_and_a_report(full, prices, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = full.assign(Yield=full["Yield"].where(np.arange(60) < 12))
    table.to_csv("t.csv", index=False, sep=";", decimal=",")
    pd.Series(prices, name="price").rename_axis("item").to_csv("p.csv")
    result = CliRunner().invoke(app, "suggest t.csv --prices p.csv --out next.csv --report fit.png")
    rows = suggest(table, prices=prices)
    assert f"Total: {rows.attrs['total']:g}" in result.output
    assert table.index[pd.read_csv("next.csv")["row"] - 1].equals(rows.index)
    assert (tmp_path / "fit.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    "known, other",
    [("CCCCCCO", "CCCCCCCCCCCCO"), ("CCCCCCC(O)CCCCCCCCC", "CCCCCCCC(O)CCCCCCCC")],
    ids=["hexanol and dodecanol", "isomers with the same fragments"],
)
def test_no_other_molecule_is_free_or_taken_for_measured(known, other):
    table = pd.DataFrame({"SMILES": [known, other, "c1ccccc1"], "Yield": [90, None, None]})
    rows = suggest(table, made="SMILES")
    assert 0 < rows.loc[1, "spend"] < rows.loc[2, "spend"]


def test_a_dear_compound_waits_for_the_results_of_a_cheaper_one():
    table = pd.DataFrame(product("WXYZ", range(20, 120, 10)), columns=["Ligand", "Temp"])
    table["Yield"] = np.where(table["Ligand"] == "W", 2.0, np.nan)
    rows = suggest(table, prices={"W": 5, "X": 40, "Y": 50, "Z": 60}, batch=3)
    assert rows.attrs["purchases"] == {"X": 40}

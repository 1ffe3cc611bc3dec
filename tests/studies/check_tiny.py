"""Check a run of config/tiny.yaml, and that other runs gave the same tables.

python tests/studies/check_tiny.py RESULTS [OTHER_RESULTS ...]
"""

import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from crninfer import read_network
from crninfer.studies.recovery.figures import FIGURE_TABLES

PUBLISHED = "log-l1_bfgs_log_raw_x1_15starts"
DEFAULTS = ("suites", "laboratory", "rate_laws")


def tables_of(results: str) -> dict[str, pd.DataFrame]:
    return {path.stem: pd.read_parquet(path) for path in Path(results, "tables").glob("*.parquet")}


def check_recovery(cells: pd.DataFrame, starts: pd.DataFrame, estimates: pd.DataFrame) -> None:
    study, large = (cells[cells["problem"] == name].set_index("method") for name in ("case-study", "random"))
    assert (len(study), len(large), len(starts)) == (4 * 3, 2, 4 * 15)
    assert len(estimates) == cells["candidates"].sum()
    assert (study["status"] == "fitted").all() and (study["candidates"] == 30).all()

    # The noise has an sd of 0.01 on three species, and 303 values average it down.
    assert (study.loc[[PUBLISHED, "search"], "trajectory_error"] < 0.03).all()
    assert (study.loc["sindy_raw_x1", "trajectory_error"] < 0.2).all()
    assert study.loc[PUBLISHED, "exact"].sum() >= 2

    search = cells[cells["method"] == "search"]
    assert search["exact"].sum() >= 4 and not search["missed"].any()
    assert (search.loc[search["exact"], "largest_relative_error"] < 0.2).all()

    refused = large.loc[PUBLISHED]
    assert refused["status"] == "failed" and "BFGS" in refused["failure"] and not refused["exact"]


def check_optimisers(cells: pd.DataFrame) -> None:
    above = cells.set_index(["problem", "scale", "optimiser"])["loss_offset"].sort_index()
    assert len(above) == 9 and (above["case-study", "linear"][["bfgs", "scipy-bfgs"]] > 100).all()
    assert above["random", "log", "gauss-newton"] <= above["random", "log", "annealing"]


def check_example(found: pd.DataFrame) -> None:
    truth = read_network(Path(__file__).parents[2] / "examples" / "dimerisation.txt").reactions
    constants = found.set_index("reaction")["k"]
    assert set(constants.index) == {reaction.equation for reaction in truth}
    np.testing.assert_allclose([constants[r.equation] for r in truth], [r.k for r in truth], rtol=0.1)


def check_defaults(suites: pd.DataFrame, laboratory: pd.DataFrame, rate_laws: pd.DataFrame) -> None:
    assert (len(suites), len(laboratory), len(rate_laws)) == (4, 2 * 3, 2)
    for cases in (suites, laboratory, rate_laws):
        assert (cases["failure"] == "").all()
    assert suites["exact"].sum() >= 3 and suites["covered"].all()
    assert laboratory["exact"].sum() >= 4 and laboratory["intervals"].mean() >= 0.8
    assert not laboratory["alarmed"].any() and laboratory["invented"].sum() <= 1
    assert (rate_laws["error"] < 0.03).all() and rate_laws["reactions"].all()
    assert rate_laws["inside"].mean() >= 0.8


def check_page(results: str, tables: dict[str, pd.DataFrame]) -> None:
    page = Path(results, "index.html").read_text(encoding="utf-8")
    drawn = [*Path(results).glob("figures/*.png"), *Path(results).glob("datasets/*/fit.png")]
    assert sorted(Path(results, link) for link in re.findall(r'src="(.+?)"', page)) == sorted(drawn)
    assert all(Path(results, link).is_file() for link in re.findall(r'href="([^#].*?)"', page))
    assert page.count('class="found"') == len(drawn) - 1  # with one strength, there is none to compare
    assert f"is right in {tables['rate_laws_cases']['right'].sum()} of 2 cases" in page


def main(results: str, *others: str) -> None:
    tables = tables_of(results)
    check_recovery(tables["cells"], tables["starts"], tables["estimates"])
    check_optimisers(tables["optimisers_cells"])
    datasets = dict(iter(tables["datasets"].groupby("dataset")))
    check_example(datasets["example"])
    np.testing.assert_allclose(datasets["receptor"].set_index("reaction")["k"]["Rp -> R"], 0.15, rtol=0.2)
    assert set(datasets["compared"]["model"]) == {"reversible"}
    check_example(datasets["compared"])
    check_defaults(*(tables[f"{study}_cases"] for study in DEFAULTS))
    assert {path.stem for path in Path(results, "figures").glob("*.png")} == {
        *FIGURE_TABLES,
        *DEFAULTS,
        "optimisers",
    }
    check_page(results, tables)
    for other in map(tables_of, others):
        assert other.keys() == tables.keys()
        for name in tables:
            pair = (run[name].drop(columns="cpu_seconds", errors="ignore") for run in (tables, other))
            pd.testing.assert_frame_equal(*pair, check_exact=True, obj=name)
    print(f"The {len(tables)} tables in {results} are right" + "".join(f", as in {o}" for o in others) + ".")


if __name__ == "__main__":
    main(*sys.argv[1:])

import hashlib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import numpy as np
import pytest

from crninfer import InputError
from crninfer.studies.planning.campaigns import STARTS, YieldProblem, campaigns, summarise
from crninfer.studies.planning.cost_models import compare_costs, repriced
from crninfer.studies.planning.homologues import homologues
from crninfer.studies.planning.yield_tables import (
    ARYLATION_SHA256,
    arylation_table,
    download,
    simulated_table,
)


def test_the_default_policy_spends_less_than_the_published_rule(shared):
    path = shared / "data/planning/direct_arylation.csv"
    assert hashlib.sha256(path.read_bytes()).hexdigest() == ARYLATION_SHA256
    histories = campaigns(YieldProblem.of(*arylation_table(path)), ["value", "price-scaled"], "AB", range(3))
    spent = summarise(histories).groupby("policy")["spent"].mean()
    assert spent["value"] < spent["price-scaled"] / 2


def test_a_budget_carries_over_from_every_start():
    histories = campaigns(YieldProblem.of(*simulated_table(0)), ["scan"], STARTS, [0], batches=4, budget=20)
    assert (histories["spent"] <= 20 * histories["batch"]).all()
    assert histories["spent"].diff().max() > 20


def test_each_kind_of_cost_is_charged_as_described():
    problem = YieldProblem.of(*simulated_table(0, molecules=True))
    shuffled, fixed, similar = (
        repriced(problem, name, 0).costs for name in ("shuffled", "fixed", "similarity")
    )
    assert sorted(shuffled.prices) == sorted(problem.costs.prices) != list(shuffled.prices)
    assert set(fixed.marginal) == {0, 1} and fixed.marginal[problem.truth.values.argmax()] == 1
    np.testing.assert_array_equal(fixed.after(np.arange(500)).marginal, fixed.marginal)
    left = similar.after(0).prices
    assert left[0] == 0 and left[1:].min() > 0 and left[1:3].mean() < left[3:].mean()  # they share R₂P

    models = [{"costs": "fixed", "starts": ["far"], "budget": budget} for budget in (0, 1)]
    spent = compare_costs(problem, models, ["greedy"], [0], batches=2, size=5)["spent"]
    assert spent[0] == 0 < spent[1] <= 2


def test_a_longer_chain_costs_more_and_is_less_sure():
    longer = homologues().query("carbons > 6")
    assert (longer["bit_distance"] == 0).all()
    assert (np.diff(longer[["spend", "uncertainty"]], axis=0) > 0).all()


def test_a_download_is_kept_only_with_the_right_hash(tmp_path, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    (tmp_path / "served.csv").write_bytes(b"a,b\n")
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)) as server:
        Thread(target=server.serve_forever, daemon=True).start()
        url, path = f"http://127.0.0.1:{server.server_port}/served.csv", tmp_path / "out/table.csv"
        try:
            with pytest.raises(InputError, match="download failed"):
                download(url, "0" * 64, path)
            assert not path.exists()
            download(url, hashlib.sha256(b"a,b\n").hexdigest(), path)
        finally:
            server.shutdown()
    assert path.read_bytes() == b"a,b\n"

import hashlib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from threading import Thread

import pytest

from crninfer import InputError
from crninfer.studies.planning.campaigns import STARTS, YieldProblem, campaigns, summarise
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

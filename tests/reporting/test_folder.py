"""Saving and loading."""

import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import crninfer
from crninfer.reporting import folder
from crninfer.reporting.plots.fits import Comparison

RIVAL = ["A -> B; 1", "B -> C; 0.5"]


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir()}


def test_every_file_shows_the_same_model_and_loads_whole(make, tmp_path):
    result = make(runs=2, rival=RIVAL, extras={"R0": 2.5}, conservation=("A + B + 2 C",))
    result.save(first := tmp_path / "first")
    names = {"result.json", "reactions.csv", "model.txt", "model.xml", "fit.png", "report.html"}
    assert contents(first).keys() == names
    assert json.loads((first / "result.json").read_text("utf-8")) == result.to_dict()
    for name in ("model.txt", "model.xml"):
        assert crninfer.read_network(first / name).reactions == result.network.reactions
    table = pd.read_csv(first / "reactions.csv")
    assert table[["equation", "rate_law", "k", "unit", "probability"]].values.tolist() == [
        ["A -> B", "k*[A]", 1.0, "min^-1", 1.0],
        ["2 B -> C", "k*[B]^2", 0.5, "mM^-1 min^-1", 0.7],
    ]
    loaded = crninfer.load(first)
    pd.testing.assert_frame_equal(loaded.predict(run=1, bands=True), result.predict(run=1, bands=True))
    loaded.save(tmp_path / "second")
    assert contents(tmp_path / "second") == contents(first)


def test_a_failed_save_leaves_the_earlier_result_whole(make, tmp_path, monkeypatch):
    make().save(tmp_path)
    before = contents(tmp_path)

    def full_disk(comparison):
        raise OSError(28, "No space left on device")

    monkeypatch.setitem(folder.FILES, "report.html", full_disk)
    with pytest.raises(crninfer.InputError, match="No space left"):
        make(RIVAL).save(tmp_path)
    assert contents(tmp_path) == before


def test_a_file_that_is_left_out_does_not_linger(make, tmp_path):
    for name in ("model.xml", "notes.txt"):
        (tmp_path / name).write_text("earlier")
    result = make()
    folder.write_folder(Comparison(result, result.roll), tmp_path, skip=["model.xml"])
    assert not (tmp_path / "model.xml").exists()
    assert (tmp_path / "notes.txt").read_text() == "earlier"


def test_a_fit_of_real_data_saves_and_predicts_its_own_residuals(shared, tmp_path):
    data = shared / "data" / "kinetics"
    crninfer.fit(data / "gasoil.csv", data / "gasoil.txt", noise="shared", starts=2).save(tmp_path)
    result, table = crninfer.load(tmp_path), pd.read_csv(data / "gasoil.csv")
    errors = (result.predict(table["time"], measured=True) - table).to_numpy()
    assert np.sum(errors**2) == pytest.approx(result.best.sse, rel=1e-4)
    assert str(shared) not in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(("text", "cause"), [("{", "line 1"), ('{"format": 99}', "format is 99")])
def test_a_damaged_result_is_refused(tmp_path, text, cause):
    (tmp_path / "result.json").write_text(text)
    with pytest.raises(crninfer.InputError, match=cause):
        crninfer.load(tmp_path)


def test_importing_the_result_loads_no_drawing_or_sbml_library():
    code = (
        "import sys, crninfer.reporting.result; print({'matplotlib', 'jinja2', 'libsbml'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

"""Saving and loading."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageColor

import crninfer
from crninfer.reporting import folder
from crninfer.reporting.plots.fits import Comparison
from crninfer.reporting.plots.style import INK
from crninfer.reporting.unlisted import is_untouched
from crninfer.results.predict import run_setting

RIVAL = ["A -> B; 1", "B -> C; 0.5"]


def contents(path):
    return {file.name: file.read_bytes() for file in path.iterdir()}


def test_every_file_shows_the_same_model_and_loads_whole(make, tmp_path):
    result = make(runs=2, rival=RIVAL, extras={"R0": 2.5}, conservation=("A + B + 2 C",))
    result.save(first := tmp_path / "first")
    names = {"result.json", "reactions.csv", "model.txt", "model.xml", "report.html"}
    names |= {
        f"{name}.{kind}" for name in ("network", "fit", "residuals", "rivals") for kind in ("svg", "png")
    }
    assert contents(first).keys() == {*names, ".crninfer.json"}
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


def test_each_figure_is_linked_and_saved_for_print(make, tmp_path):
    make(runs=2, rival=RIVAL).save(tmp_path)
    links = re.findall(r'href="([^"]*)"', (tmp_path / "report.html").read_text("utf-8"))
    assert sorted(links) == sorted(file.name for file in tmp_path.glob("*.??g"))
    with Image.open(tmp_path / "fit.png") as image:
        assert image.info["dpi"] == pytest.approx((300, 300), abs=0.01)
        assert image.width / 300 * 25.4 == pytest.approx(180, abs=1)
        legend = np.asarray(image.convert("RGB"))[:70]
    assert (legend == ImageColor.getrgb(INK)).all(axis=2).any()


def test_a_figure_that_the_next_result_lacks_does_not_linger(make, tmp_path):
    make(rival=RIVAL).save(tmp_path)
    assert len([*tmp_path.glob("rivals.*")]) == 2
    make().save(tmp_path)
    assert not [*tmp_path.glob("rivals.*")]


def test_a_failed_save_leaves_the_earlier_result_whole(make, tmp_path, monkeypatch):
    make().save(tmp_path)
    before = contents(tmp_path)

    def full_disk(path, content):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full_disk)
    with pytest.raises(crninfer.InputError, match="No space left"):
        make(RIVAL).save(tmp_path)
    assert contents(tmp_path) == before


def test_a_file_that_is_left_out_does_not_linger(make, tmp_path):
    (tmp_path / "notes.txt").write_text("earlier")
    result = make()
    result.save(tmp_path)
    folder.write_folder(Comparison(result, result.roll), tmp_path, skip=["model.xml"])
    assert not (tmp_path / "model.xml").exists()
    assert (tmp_path / "notes.txt").read_text() == "earlier"


@pytest.mark.parametrize("name", [*folder.FILES, "fit.png", "network.svg"])
def test_an_edited_file_is_neither_replaced_nor_removed(make, tmp_path, name):
    result = make()
    result.save(tmp_path)
    with (tmp_path / name).open("ab") as file:
        file.write(b"# mine\n")
    before = contents(tmp_path)
    for skip in ([], [name]):
        with pytest.raises(crninfer.InputError, match=f"{name}: changed"):
            folder.write_folder(Comparison(result, result.roll), tmp_path, skip)
    assert contents(tmp_path) == before


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [
        ("model.txt", b"0.5", b"0.6"),
        ("model.xml", b'value="0.5"', b'value="0.6"'),
        ("reactions.csv", b",0.5,", b",0.6,"),
        ("report.html", b"</html>", b"</html>Mine"),
        ("fit.png", b"crninfer", b"Inkscape"),
        ("fit.svg", b"</svg>", b"<g/></svg>"),
        ("result.json", b"{", b"{\n"),
    ],
)
def test_a_result_with_no_manifest_is_replaced_only_if_untouched(make, tmp_path, name, old, new):
    make().save(tmp_path)
    (tmp_path / ".crninfer.json").unlink()
    untouched = (tmp_path / name).read_bytes()
    (tmp_path / name).write_bytes(untouched.replace(old, new))
    with pytest.raises(crninfer.InputError, match=name):
        make(RIVAL).save(tmp_path)
    (tmp_path / name).write_bytes(untouched)
    make(RIVAL).save(tmp_path)
    assert "B -> C" in (tmp_path / "model.txt").read_text().splitlines()[1][:6]


def test_a_fit_of_real_data_saves_and_predicts_its_own_residuals(shared, tmp_path):
    data = shared / "data" / "kinetics"
    crninfer.fit(data / "gasoil.csv", data / "gasoil.txt", noise="shared", starts=2).save(tmp_path)
    result, table = crninfer.load(tmp_path), pd.read_csv(data / "gasoil.csv")
    errors = (result.predict(table["time"], measured=True) - table).to_numpy()
    assert np.sum(errors**2) == pytest.approx(result.best.sse, rel=1e-4)
    assert str(shared) not in (tmp_path / "report.html").read_text("utf-8")


def test_the_model_file_simulates_and_fits_again(case, tmp_path):
    result, data, options = case
    result.save(tmp_path)
    times, setting = result.data.runs[0].times, run_setting(result, result.best, 0)
    setting = {
        name: x for name, x in setting.items() if name in (*result.species, *result.network.conditions)
    }
    simulated = crninfer.simulate(tmp_path / "model.txt", setting, times).to_frame()
    np.testing.assert_allclose(
        simulated[[*result.species]], result.predict(times, setting).iloc[:, 1:], atol=1e-5
    )
    again = crninfer.fit(data, tmp_path / "model.txt", workers=1, **options)
    assert again.best.log_likelihood == pytest.approx(result.best.log_likelihood, abs=0.05)
    assert [p.name for p in again.best.parameters] == [p.name for p in result.best.parameters]
    assert ("Ea_low" in pd.read_csv(tmp_path / "reactions.csv")) == (result.network.reference is not None)
    assert all(is_untouched(tmp_path / name) for name in ("model.txt", "reactions.csv", "result.json"))


def test_importing_the_result_loads_no_drawing_or_sbml_library():
    code = (
        "import sys, crninfer.reporting.result; print({'matplotlib', 'jinja2', 'libsbml'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"

"""result.json: what is saved loads whole, what is damaged is refused, and format 1 is upgraded."""

import json
import shutil
from contextlib import suppress
from dataclasses import fields, replace
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import crninfer
from crninfer.network.expressions import parse
from crninfer.reporting.html.report import report_html
from crninfer.reporting.plots.fits import Comparison
from crninfer.reporting.unlisted import is_untouched
from crninfer.results import serial
from crninfer.results.record import Model, Record
from crninfer.results.serial.schema import SavedModel, SavedRecord

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASED = sorted(path.name for path in (FIXTURES / "released").iterdir())


def opened(content):
    return crninfer.Result(**vars(serial.from_json(json.dumps(content))))


def content_of(folder):
    return json.loads((FIXTURES / folder / "result.json").read_text("utf-8"))


def test_a_saved_result_loads_whole(case, tmp_path):
    result = case.result
    result.save(tmp_path)
    loaded = crninfer.load(tmp_path)
    assert loaded.to_dict() == result.to_dict() == json.loads((tmp_path / "result.json").read_text("utf-8"))
    for part in ("network", "estimates", "signals", "parameters", "derived", "optima"):
        assert getattr(loaded.best, part) == getattr(result.best, part)
    assert (loaded.findings, loaded.noise) == (result.findings, result.noise)
    last = len(result.data.runs) - 1
    for call in ({"run": last}, {"run": last, "measured": True}, {"initial": "*=0.5"}):
        pd.testing.assert_frame_equal(loaded.predict(bands=True, **call), result.predict(bands=True, **call))


def test_a_network_keeps_its_own_initial_values(make):
    result = make()
    network = replace(result.network, initial=(("A", 2.0), ("B", parse("1 - 0.25")), ("C", 0.0)))
    assert (
        opened(replace(result, networks=(replace(result.best, network=network),)).to_dict()).network
        == network
    )


@pytest.mark.parametrize(
    ("kind", "saved", "otherwise"),
    [(Record, SavedRecord, {"extras", "inputs"}), (Model, SavedModel, {"network", "estimates"})],
)
def test_the_schema_has_every_field(kind, saved, otherwise):
    assert {field.name for field in fields(kind)} - {*saved.__struct_fields__} == otherwise


def test_the_format_2_fixture_opens():
    result, saved = crninfer.load(FIXTURES / "format-2"), content_of("format-2")
    assert result.to_dict().keys() >= saved.keys() and result.data.digest() == saved["input_hash"]
    assert result.best.estimates[0].activation.value == saved["networks"][0]["reactions"][0]["Ea"]
    table = result.predict([2], {"A": 1, "B": 0, "temperature": 30}, bands=True)
    assert table.A_low[0] < np.exp(-2 * saved["networks"][0]["reactions"][0]["k"]) < table.A_high[0]


@pytest.mark.parametrize("name", RELEASED)
def test_a_format_1_result_predicts_as_it_did_and_saves_as_format_2(name, tmp_path):
    if name == "neural":
        pytest.importorskip("equinox")
    folder, old = FIXTURES / "released" / name, content_of(f"released/{name}")
    result = crninfer.load(folder)
    result.save(tmp_path)
    again = crninfer.load(tmp_path)
    assert again.to_dict() == result.to_dict() and (tmp_path / "model.txt").exists() == (name != "neural")
    for reference in json.loads((folder / "predictions.json").read_text()):
        expected = pd.DataFrame(reference["table"])
        size = expected.iloc[:, 1:].abs().max(axis=None)
        pd.testing.assert_frame_equal(
            again.predict(**reference["call"]), expected, rtol=1e-4, atol=1e-6 * size
        )
    new = again.to_dict()
    for key in old.keys() - {"format", "networks", "data", "units", "noise"}:
        assert new[key] == old[key]
    for ours, theirs in zip(new["networks"], old["networks"], strict=True):
        assert all(ours[key] == theirs[key] for key in theirs.keys() - {"reactions"})
        for a, b in zip(ours["reactions"], theirs["reactions"], strict=True):
            assert all(a[key] == b[key] for key in b.keys() - {"text", "rate_law"})


def test_a_catalyst_that_format_1_saturated_stays_saturated(tmp_path):
    result = crninfer.load(FIXTURES / "released" / "saturating")
    result.save(tmp_path)
    first, second, _ = (tmp_path / "model.txt").read_text().splitlines()
    assert first == "S + E -> P + E; rate = k1 * (S / (2 + S)) * (E / (2 + E))" and "saturating" in second
    assert [e.unit for e in result.best.estimates] == ["mM min^-1"] * 2


def test_a_format_1_inference_still_plans_a_run():
    plan = crninfer.design(crninfer.load(FIXTURES / "released" / "infer"))
    assert plan.initial.iloc[0, 1:].tolist() == [1, 1, 0] and plan.deviance.max() > 10


def test_an_untouched_released_folder_is_recognised(tmp_path):
    for name in ("model.txt", "model.xml", "reactions.csv", "result.json"):
        shutil.copyfile(FIXTURES / "released" / "saturating" / name, tmp_path / name)
    assert all(map(is_untouched, tmp_path.iterdir()))
    crninfer.load(tmp_path).save(tmp_path)
    assert json.loads((tmp_path / "result.json").read_text())["format"] == 2


@pytest.mark.parametrize("folder", ["/home/ada/secret, old/", "C:\\Users\\ada\\secret\\"])
def test_an_upgrade_drops_the_folders_of_paths(folder):
    old = content_of("released/infer")
    old["data"] |= {"source": f"{folder}a.csv, {folder}b.csv", "notes": [f"{folder}b.csv: skipped a row."]}
    old["settings"] |= {"candidates": f"{folder}k=2.txt", "initial": "A=1/2"}
    new = opened(old).to_dict()
    assert "secret" not in json.dumps(new) and new["data"]["source"] == "a.csv, b.csv"
    assert (new["settings"]["candidates"], new["settings"]["initial"]) == ("k=2.txt", "A=1/2")


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:-1], "truncated"),
        (lambda text: "", "truncated"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: "[]", "format is None"),
        (lambda text: text.replace('"format": 2', '"format": 99'), "format is 99"),
        (lambda text: text.replace('"start_times": [0.0', '"start_times": [NaN'), "malformed"),
        (lambda text: text.replace('"start_times": [0.0', '"start_times": [1e999'), "out of range"),
        (lambda text: text.replace('"start_times": [0.0, ', '"start_times": ['), "`start_times` must be 3"),
        (lambda text: text.replace('"findings"', '"finds"'), "missing required field `findings`"),
        (lambda text: text.replace('"seed": 0', '"seed": "0"'), r"\$.seed"),
    ],
)
def test_a_damaged_file_is_refused_with_its_cause(damage, cause, tmp_path):
    (tmp_path / "result.json").write_text(damage(json.dumps(content_of("format-2"))))
    with pytest.raises(crninfer.InputError, match=cause):
        crninfer.load(tmp_path)


def test_damaged_weights_are_refused_at_load(tmp_path):
    pytest.importorskip("equinox")
    content = content_of("released/neural")
    del content["neural"]["sub"]["second"][0]
    (tmp_path / "result.json").write_text(json.dumps(content))
    with pytest.raises(crninfer.InputError, match="damaged"):
        crninfer.load(tmp_path)


def places(node, path=()):
    """Every key, and the first entry of every list."""
    for key in node if isinstance(node, dict) else range(len(node))[:1] if isinstance(node, list) else ():
        yield (*path, key)
        yield from places(node[key], (*path, key))


@pytest.mark.parametrize("folder", ["format-2", "released/saturating", "released/homeostasis"])
def test_any_damage_is_refused_at_load_or_does_no_harm(folder):
    text, missing, seen = json.dumps(content_of(folder)), object(), set()
    for *way, key in places(json.loads(text)):
        for wrong in (missing, None, "x", -1, [], {}):
            owner = reduce(getitem, way, content := json.loads(text))
            if wrong is missing:
                del owner[key]
            else:
                owner[key] = wrong
            try:
                result = opened(content)
            except crninfer.InputError:
                continue
            saved = json.dumps(result.to_dict(), allow_nan=False)
            if saved not in seen and not {"settings", "starts"} & {*way}:
                seen.add(saved)
                report_html(Comparison(result, result.roll))
                with suppress(crninfer.InputError, crninfer.ComputationError):
                    result.predict([1], "*=1", bands=True)

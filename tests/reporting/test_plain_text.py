"""Users' names stay plain text wherever they are shown."""

import csv
import io
import json
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pandas as pd
import pytest
from matplotlib.cbook import is_math_text
from matplotlib.text import Text

import crninfer
from crninfer.data.tables import read_table
from crninfer.reporting.csv import csv_text
from crninfer.reporting.terminal import show
from crninfer.results.record import Finding

NAMES = ["<script>", "=1+1", "$x_1$", "_a", r"$\oops{$", '"><b id="x">', "[bold]:smile:", "水"]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.attributes, self.texts = set(), [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.attributes += attrs

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def awkward(make):
    quoted = [json.dumps(name) for name in NAMES]
    lines = [f"{a} -> {b}; 1" for a, b in zip(quoted, quoted[1:])]
    rival = [f"2 {lines[0]}", *lines[1:]]
    findings = Finding("misfit", "It misses <script>.", True), Finding("offset", "<script> is off.")
    return make(lines, rival=rival, findings=findings, notes=("<script>",))


def test_report_holds_names_as_text_and_fetches_nothing(awkward, tmp_path):
    awkward.save(tmp_path)
    for html in ((tmp_path / "report.html").read_text("utf-8"), awkward._repr_html_()):
        page = Page(html)
        assert not page.tags & {"script", "link", "img", "iframe"}
        assert ("id", "x") not in page.attributes
        assert all((tmp_path / to).is_file() for name, to in page.attributes if name in ("src", "href"))
        assert set(NAMES) <= set(page.texts)
    cells = [
        cell
        for row in csv.reader(io.StringIO((tmp_path / "reactions.csv").read_text("utf-8")))
        for cell in row
    ]
    assert not any(cell.startswith(("=", "+", "-", "@")) for cell in cells)
    assert crninfer.load(tmp_path).species == tuple(NAMES)


def test_figure_files_hold_names_as_text(awkward, tmp_path):
    awkward.save(tmp_path)
    for name in ("fit.svg", "network.svg"):
        texts = ElementTree.parse(tmp_path / name).iterfind(".//{*}text")
        assert set(NAMES) <= {text.text for text in texts}


def test_a_control_code_in_a_name_breaks_no_figure(make, tmp_path):
    result = make(runs=2)
    runs = tuple(replace(run, name=f"{run.name}\x0b") for run in result.data.runs)
    replace(result, data=replace(result.data, runs=runs)).save(tmp_path)
    assert "Run r1" in "".join(ElementTree.parse(tmp_path / "fit.svg").getroot().itertext())


def test_figure_labels_every_name_without_mathematics(awkward):
    figure = awkward.plot()
    assert figure._repr_png_().startswith(b"\x89PNG")
    texts = [text.get_text() for text in figure.findobj(Text)]
    assert not any(map(is_math_text, texts))
    assert set(NAMES) <= {text.replace(r"\$", "$").lstrip("\u200b") for text in texts}


def test_terminal_reads_no_markup(awkward, capsys):
    show(awkward)
    assert '"[bold]:smile:" -> 水' in capsys.readouterr().out


@pytest.mark.parametrize("name", ["=1+1", "+ve", "-OH", "@SUM(A1)"])
def test_csv_guards_formulas_and_our_readers_undo_it(name, tmp_path):
    frame = pd.DataFrame({"time": [0.0, 1.0, 2.0], name: [-0.1, 1 / 3, 1e-300]})
    (path := tmp_path / "out.csv").write_text(csv_text(frame), "utf-8")
    header, first, *_ = csv.reader(io.StringIO(path.read_text("utf-8-sig")))
    assert header[1].endswith(name) and header[1].strip()[0] not in "=+-@"
    assert first == ["0.0", "-0.1"]
    data = crninfer.read_data(path)
    assert data.columns == (name,)
    assert data.runs[0].values[:, 0].tolist() == frame[name].tolist()
    path.write_text(csv_text(pd.DataFrame({"item": [name, "b"], "price": [1, 2]})), "utf-8")
    assert read_table(path)["item"].tolist() == [name, "b"]


def test_csv_leaves_numbers_in_text_columns_and_keeps_rows_whole():
    text = csv_text(pd.DataFrame({"a": ["-0.5", -2, "x\r=1", None], "b": 1}))
    assert [row[0] for row in csv.reader(io.StringIO(text))] == ["a", "-0.5", "-2", "x\n=1", ""]


def test_names_of_parameters_and_runs_stay_text(fitted, capsys):
    result = fitted("by_run").result
    odd = tuple(replace(p, name="<script>", run="[bold]<img>") for p in result.best.parameters)
    result = replace(result, networks=(replace(result.best, parameters=odd),))
    page = Page(result._repr_html_())
    assert not page.tags & {"script", "img"} and {"<script>", "[bold]<img>"} <= set(page.texts)
    show(result)
    assert "[bold]<img>" in capsys.readouterr().out

from pathlib import Path

import pytest

from crninfer import InputError
from crninfer.studies.datasets import read_analyses


def read(tmp_path, text):
    (tmp_path / "list.tsv").write_text(text)
    return read_analyses(tmp_path / "list.tsv", "out")


def test_rows_become_commands_that_depend_on_their_files(tmp_path):
    (keep := tmp_path / "my keep.txt").write_text("A -> B")
    found = read(
        tmp_path,
        "name\tdata\treactions\tinitial\toptions\n# a comment\n\n"
        f"one\t{{results}}/a b.csv\t\tA=1,*=0\t--keep '{keep}'\ntwo\tb.csv\tmodel.txt\n",
    )
    assert found["one"].arguments == ["infer", "out/a b.csv", "--initial", "A=1,*=0", "--keep", str(keep)]
    assert found["one"].files == ["out/a b.csv", str(keep)]
    assert found["two"].arguments == ["fit", "b.csv", "--reactions", "model.txt"]
    assert found["two"].files == ["b.csv", "model.txt"]


def test_a_row_compares_models_and_follows_files_however_they_are_given(tmp_path):
    (model := tmp_path / "a=b.txt").write_text("A -> B")
    options = f"--model={model} --model {{results}}/datasets/first/model.txt --additions={{results}}/feed.csv"
    found = read(tmp_path, f"name\tdata\toptions\none\tx.csv\t{options}\ntwo\tx.csv\t--family=enzyme\n")
    assert [found[name].arguments[0] for name in found] == ["compare", "compare"]
    assert found["one"].inputs == ["x.csv", str(model), "out/datasets/first/result.json", "out/feed.csv"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("name\tdata\tnoize\n", "Did you mean 'noise'"),
        ("name\tdata\na\tx.csv\na\ty.csv\n", "line 3: each row needs a name of its own"),
        ("name\tdata\n../a\tx.csv\n", "line 2: each row needs a name"),
        ("name\tdata\na\n", "line 2: the data file is missing"),
        ("name\tdata\na\tx.csv\tA=1\n", "line 2: there are more cells"),
        ("name\tdata\treactions\toptions\na\tx.csv\tm.txt\t--family enzyme\n", "either fits"),
        ("name\tdata\tjobs\na\tx.csv\t2\n", "only a PEtab problem"),
        ("name\tdata\toptions\na\tx.csv\t--keep 'a\n", "line 2: No closing quotation"),
    ],
)
def test_a_bad_list_is_refused_with_its_place(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, text)


def test_a_petab_row_depends_on_every_file_of_its_problem(tmp_path):
    folder = Path(__file__).parents[2] / "examples/petab"
    found = read(tmp_path, f"name\tdata\tjobs\none\t{folder}/problem.yaml\t3\n")["one"]
    assert (found.arguments[0], found.jobs) == ("fit", 3)
    assert {*map(Path, found.files)} == {*folder.iterdir()}

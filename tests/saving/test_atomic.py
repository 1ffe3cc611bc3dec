"""A save is whole or absent, whether it fails, is killed or meets another."""

import os
import subprocess
import sys

import pytest

from crninfer import InputError
from crninfer.saving.guard import Output

SAVE = """
import os, sys
from pathlib import Path
from crninfer.saving.guard import Output
paths = [Path(sys.argv[1], name) for name in sys.argv[2]]
replace, moves = os.replace, []
def move(*ends):
    moves.append(ends)
    {before_a_move}
    replace(*ends)
os.replace = move
Output("a result", paths).write(dict.fromkeys(paths, "new"))
"""


def save(folder, text, names="abc", stale=""):
    Output("a result", [folder / name for name in names + stale]).write({folder / n: text for n in names})


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize("lasting", [False, True])
@pytest.mark.parametrize("step", range(7))
def test_a_failure_at_any_move_restores_everything(tmp_path, monkeypatch, step, lasting):
    save(tmp_path, "old")
    before, replace, moves = contents(tmp_path), os.replace, []

    def move(*ends):
        moves.append(ends)
        if len(moves) == step + 1 or (lasting and len(moves) > step):
            raise OSError(5, "Input/output error")
        replace(*ends)

    monkeypatch.setattr(os, "replace", move)
    with pytest.raises(InputError, match="Input/output error"):
        save(tmp_path, "new", "abd", stale="c")
    assert contents(tmp_path) == before


@pytest.mark.parametrize("step", range(1, 8))
def test_a_killed_save_leaves_no_mix_and_the_next_clears_up(tmp_path, step):
    save(tmp_path, "old")
    code = SAVE.format(before_a_move=f"len(moves) == {step} and os._exit(9)")
    assert subprocess.run([sys.executable, "-c", code, tmp_path, "abc"]).returncode == 9
    assert len({path.read_text() for path in tmp_path.glob("[abc]")}) <= 1
    assert list(tmp_path.glob(".partial-*"))
    save(tmp_path, "next")
    assert sorted(contents(tmp_path)) == [".crninfer.json", "a", "b", "c"]


def test_a_save_waits_for_a_live_one(tmp_path):
    code = SAVE.format(before_a_move="print(flush=True); __import__('time').sleep(0.2)")
    with subprocess.Popen([sys.executable, "-c", code, tmp_path, "xy"], stdout=subprocess.PIPE) as other:
        other.stdout.readline()
        save(tmp_path, "mine")
        assert other.wait() == 0
    assert (tmp_path / "y").read_text() == "new"
    save(tmp_path, "both are listed", "abcxy")


def test_without_locks_only_old_scratch_is_cleared(tmp_path, monkeypatch):
    def unsupported(*arguments):
        raise OSError(38, "Function not implemented")

    monkeypatch.setattr("fcntl.flock", unsupported)
    for name in (".partial-live", ".partial-dead"):
        (tmp_path / name).mkdir()
    os.utime(tmp_path / ".partial-dead", (0, 0))
    save(tmp_path, "new")
    assert [path.name for path in tmp_path.glob(".partial*")] == [".partial-live"]

import subprocess
import sys

CALLEE = "from crninfer.compiled.jit import loop\n@loop\ndef inner():\n    return {}\n"
CALLER = "from crninfer.compiled.jit import kernel\nfrom crninfer.scratch_a import inner\n"
CALLER += "@kernel\ndef outer():\n    return inner()\n"


def answer(folder, before=""):
    code = f"import crninfer; crninfer.__path__.append({str(folder)!r})\n{before}\n"
    code += "from crninfer.scratch_b import outer; print(outer(), sum(outer.stats.cache_hits.values()))"
    return subprocess.run(
        [sys.executable, "-Bc", code], capture_output=True, text=True, check=True
    ).stdout.split()


def test_the_cache_notices_a_changed_callee_and_survives_damage(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "scratch_a.py").write_text(CALLEE.format(1))
    (tmp_path / "scratch_b.py").write_text(CALLER)
    assert answer(tmp_path) == ["1", "0"]
    (tmp_path / "scratch_a.py").write_text(CALLEE.format(2))
    assert answer(tmp_path) == ["2", "0"]
    for file in (tmp_path / "cache").rglob("*.nb?"):
        file.write_bytes(file.read_bytes()[:40])
    assert answer(tmp_path) == ["2", "0"]
    assert answer(tmp_path) == ["2", "1"]


def test_kinds_of_processor_share_no_file(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    (tmp_path / "scratch_a.py").write_text(CALLEE.format(1))
    (tmp_path / "scratch_b.py").write_text(CALLER)
    assert answer(tmp_path) == ["1", "0"]
    own = {file: file.read_bytes() for file in tmp_path.rglob("*.nb?")}
    assert answer(tmp_path, "import os; os.environ['NUMBA_CPU_NAME'] = 'generic'") == ["1", "0"]
    assert all(file.read_bytes() == content for file, content in own.items())
    assert len(list(tmp_path.rglob("*.nb?"))) == 2 * len(own)
    assert answer(tmp_path) == ["1", "1"]


def test_kernels_run_with_nowhere_to_write(tmp_path):
    (tmp_path / "scratch_a.py").write_text(CALLEE.format(3))
    (tmp_path / "scratch_b.py").write_text(CALLER)
    read_only = "import tempfile\ndef refuse(**_): raise PermissionError\ntempfile.TemporaryFile = refuse"
    assert answer(tmp_path, read_only) == ["3", "0"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_a_cached_caller_finds_a_callee_that_was_compiled_anew(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))
    through = "from crninfer.compiled.jit import inline\n@inline\ndef between():\n    return inner()\n"
    (tmp_path / "scratch_a.py").write_text(CALLEE.format(4) + through)
    (tmp_path / "scratch_b.py").write_text(CALLER.replace("inner", "between"))
    assert answer(tmp_path) == ["4", "0"]
    assert len([file.unlink() for file in tmp_path.rglob("*inner*.nb?")]) == 2
    other_numbers = "import numba; numba.njit(lambda: 0)()"
    assert answer(tmp_path, other_numbers) == ["4", "1"]
    assert answer(tmp_path) == ["4", "1"]

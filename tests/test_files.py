import pytest

from crninfer.files import is_inline, read_text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("text", ["°", "µ", "t,A (µM)\n0,1\n", "T (°C),k\n25,1\n", "L1,30 €\n"])
def test_short_files_keep_their_signs(tmp_path, text, encoding):
    (tmp_path / "a.txt").write_bytes(text.encode(encoding))
    assert read_text(tmp_path / "a.txt") == text


def test_a_short_reaction_keeps_its_arrow(tmp_path):
    (tmp_path / "a.txt").write_bytes("A → B\n".encode())
    assert read_text(tmp_path / "a.txt") == "A → B\n"


def test_a_file_comes_before_inline_text(tmp_path):
    (tmp_path / "T=300.csv").touch()
    assert is_inline("A=1," * 5000, "=")
    assert not any(is_inline(given, "=") for given in (str(tmp_path / "T=300.csv"), "missing.csv", {"A": 1}))

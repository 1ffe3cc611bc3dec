"""What the tests of the reader share."""

import pytest

from crninfer.data.read import read_data


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8", **options):
        (tmp_path / "runs.csv").write_bytes(text.encode(encoding))
        return read_data(tmp_path / "runs.csv", **options)

    return read

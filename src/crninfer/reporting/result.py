"""The result as users hold it: a record that can also save, show and draw itself."""

import json
from pathlib import Path
from typing import Any

from crninfer.errors import InputError
from crninfer.files import PathLike, read_text, staged
from crninfer.network.text import format_network
from crninfer.results import serial
from crninfer.results.record import Record


class Result(Record):
    def to_dict(self) -> dict[str, Any]:
        return serial.to_dict(self)

    def save(self, folder: PathLike) -> None:
        with staged(folder) as scratch:
            (scratch / "result.json").write_text(json.dumps(self.to_dict(), allow_nan=False), encoding="utf-8")
            (scratch / "model.txt").write_text(format_network(self.network), encoding="utf-8")


def load(folder: PathLike) -> Result:
    """Open a saved result."""
    path = Path(folder) if Path(folder).is_file() else Path(folder) / "result.json"
    try:
        saved = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}.") from None
    return Result(**vars(serial.from_dict(saved, str(path))))

"""Tables as CSV that is safe to open in a spreadsheet."""

import re

import pandas as pd

from crninfer.network.names import NUMBER

# A spreadsheet reads a cell that starts with a zero-width space as text, and our readers drop that space.
_GUARD = "\u200b"
_FORMULA = re.compile(rf"\s*(?![-+]?{NUMBER}\s*\Z)[-+=@]")


def _as_text(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = re.sub(r"\r\n?", "\n", cell)  # a lone carriage return would go unquoted, and start a row
    return _GUARD + text if _FORMULA.match(text) else text


def csv_text(frame: pd.DataFrame, separator: str = ",") -> str:
    """Numbers keep every digit, and text such as `=1+1` is never taken for a formula."""
    safe = frame.rename(columns=_as_text)
    for j, dtype in enumerate(frame.dtypes):
        if dtype.kind not in "biufmM":
            safe.isetitem(j, pd.Series(list(map(_as_text, frame.iloc[:, j])), frame.index, object))
    text = safe.to_csv(sep=separator, index=False, lineterminator="\n")
    # Without a byte-order mark, Excel would show the guard as three stray letters.
    return f"\ufeff{text}" if _GUARD in text else text

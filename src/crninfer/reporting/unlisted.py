"""Tell an untouched file in a result folder that has no manifest, by holding it against result.json."""

import csv
import json
import re
from pathlib import Path
from typing import Any

from crninfer.network.declarations import format_empty

_ONE_SAVE = 120  # seconds; drawing the largest report takes less, so a file dated later was edited
COLUMNS = ["equation", "rate_law", "k", "k_low", "k_high", "unit", "probability", "status"]
ENERGY_COLUMNS = ["Ea", "Ea_low", "Ea_high"]  # of reactions.csv too, where any reaction has one


def is_untouched(path: Path) -> bool:
    record = path.with_name("result.json")
    try:
        saved = json.loads(record.read_bytes())
        later = path.stat().st_mtime - record.stat().st_mtime
        return {"format", "input_hash"} <= saved.keys() and later < _ONE_SAVE and _agrees(path, saved)
    except OSError, ValueError, LookupError, TypeError, AttributeError, csv.Error:
        return False


def _agrees(path: Path, saved: dict[str, Any]) -> bool:
    reactions, raw = saved["networks"][0]["reactions"], path.read_bytes()
    match path.name:
        case "result.json":
            return raw.decode() == json.dumps(saved)
        case "model.txt":
            lines = [*(r["text"] for r in reactions), *saved["networks"][0].get("declarations", ())]
            text = raw.decode()
            for name in reversed(saved["networks"][0].get("default_initial", {})):
                text = text.removesuffix(format_empty([name]))
            return text == "".join(f"{line}\n" for line in lines)
        case "reactions.csv":
            header, *rows = csv.reader(raw.decode("utf-8-sig").replace("\u200b", "").splitlines())
            found = {(r[0], r[7], *(float(x) if x else None for x in r[2:5] + r[8:])) for r in rows}
            keys = ("equation", "status", "k", "k_low", "k_high", *header[8:])
            expected = {tuple(map(reaction.get, keys)) for reaction in reactions}
            return header in (COLUMNS, COLUMNS + ENERGY_COLUMNS) and found == expected
        case "model.xml":
            constants = [float(k) for k in re.findall(rb'id="k_\d+"[^>]* value="([^"]+)"', raw)]
            plain = b"<!--" not in raw and b"<notes" not in raw and raw.rstrip().endswith(b"</sbml>")
            amounts = [float(x) for x in re.findall(rb' initialConcentration="([^"]+)"', raw)]
            start = next(iter(saved["networks"][0]["initial"].values()))
            same = constants == [r["k"] for r in reactions] and amounts == [max(x, 0) for x in start.values()]
            return plain and same
        case name if name.endswith(".png"):  # in the chunk after the header; matplotlib once drew fit.png
            return b"Software\0crninfer" in raw[:100] or (
                name == "fit.png" and b"Software\0Matplotlib" in raw[:100]
            )
        case name if name.endswith(".svg"):
            return raw.decode().endswith(f"from input {saved['input_hash'][:12]}.</desc></svg>")
        case "report.html":
            footer = rf"input hash {saved['input_hash'][:12]}\.</footer>\s*</main>\s*</body>\s*</html>\s*\Z"
            return re.search(footer, raw.decode()) is not None
    return False

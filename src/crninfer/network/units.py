"""What is known of units: their spellings, and how they convert."""

import math
import re
import unicodedata
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from crninfer.network.names import NUMBER


class Unit(NamedTuple):
    name: str  # the canonical spelling
    base: str  # units convert when they share it: "s", "mol/L", "g/L", "mol", "g", or one of its own
    size: Fraction = Fraction(1)  # in the base


_PREFIXES = {prefix: Fraction(1, 1000) ** i for i, prefix in enumerate(["", *"mµnpf"])}
_VOLUMES = {"L": 0, "dm3": 0, "dL": -1, "mL": -3, "cm3": -3, "µL": -6, "m3": 3}  # powers of ten, in litres
_TIMES: dict[str, tuple[Fraction | int, str]] = {
    "ns": (_PREFIXES["n"], "nsec nanosecond"),
    "µs": (_PREFIXES["µ"], "µsec microsecond"),
    "ms": (_PREFIXES["m"], "msec millisecond"),
    "s": (1, "sec second"),
    "min": (60, "min minute"),
    "h": (3600, "hr hour"),
    "d": (86400, "day"),
    "week": (604800, "wk week"),
    "year": (31557600, "yr year"),
}
_OTHERS = "% mol% wt% area% ppm ppb equiv a.u. AU mAU RFU OD counts cells molecules bar mbar kPa atm Torr"
_ALIASES = {"eq": "equiv", "eq.": "equiv", "equiv.": "equiv", "au": "a.u.", "percent": "%", "molar": "M"}
_ALIASES |= {"MM": "mM", "UM": "µM"}  # in headings written in capitals


def _known() -> dict[str, Unit]:
    units = {name: Unit(name, name) for name in _OTHERS.split()}
    for prefix, size in _PREFIXES.items():
        units[f"{prefix}M"] = Unit(f"{prefix}M", "mol/L", size)
    molar = {unit.size: unit for unit in units.values() if unit.base == "mol/L"}
    for prefix, size in _PREFIXES.items():
        for base in ("mol", "g"):
            units[prefix + base] = Unit(prefix + base, base, size)
            for volume, power in _VOLUMES.items():
                unit = Unit(f"{prefix}{base}/{volume}", f"{base}/L", size / Fraction(10) ** power)
                units[unit.name] = molar.get(unit.size, unit) if base == "mol" else unit
    del units["g"]  # in `H2O (g)` it is a gas
    for name, (seconds, words) in _TIMES.items():
        spellings = [name, *words.split(), *(f"{word}s" for word in words.split())]
        units |= dict.fromkeys(spellings, Unit(name, "s", Fraction(seconds)))
    return units | {alias: units[name] for alias, name in _ALIASES.items()}


_UNITS = _known()


@lru_cache(maxsize=1024)
def find_unit(text: str | None) -> Unit | None:
    """The unit that `text` spells, such as mM for `mmol l⁻¹`. Case matters up to two letters."""
    text = unicodedata.normalize("NFKC", text or "").strip().replace("μ", "µ").replace("−", "-")
    text = re.sub(r"[\s·⋅*.]*([dcmµu]?[lL])\^?-1$", r"/\1", text)
    text = re.sub(r"[\s·⋅*.]*([dc]?m)\^?-3$", r"/\g<1>3", text)
    text = re.sub(r"[\s^]", "", text)
    text = re.sub(r"(?<![^/])u(?=[MgsLl]|mol)", "µ", text)
    text = re.sub(r"(/[dmµ]?)l$", r"\1L", text)
    return _UNITS.get(text) or (_UNITS.get(text.lower()) if len(text) > 2 or text.lower() == "hr" else None)


def ratio(unit: str, target: str) -> Fraction | None:
    """How many of `target` make one `unit`; None when they do not convert."""
    old, new = map(_find_multiple, (unit, target))
    return old.size / new.size if old.base == new.base else None


def unit_name(base: str, size: float) -> str:
    """The usual name for this much of a base, such as `mM`, or else a multiple of one, such as `10 s`."""
    alike = [unit for unit in _UNITS.values() if unit.base == base]
    alike.sort(key=lambda unit: (-unit.size, not unit.name.endswith("/L")))
    same = (unit.name for unit in alike if math.isclose(unit.size, size, rel_tol=1e-9))
    below = next((unit for unit in alike if unit.size < size), alike[-1])
    return next(same, f"{size / below.size:.15g} {below.name}")


def _find_multiple(text: str) -> Unit:
    """As `unit_name` spells it. An unknown unit converts only to itself."""
    multiple = re.fullmatch(rf"({NUMBER}) (.+)", text)
    if multiple and float(multiple[1]) > 0 and (unit := find_unit(multiple[2])):
        return Unit(text, unit.base, Fraction(multiple[1]) * unit.size)
    return find_unit(text) or Unit(text, text)

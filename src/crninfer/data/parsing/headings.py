"""What a column's heading says: its role, its name and its unit."""

import re
import unicodedata
from functools import lru_cache
from typing import Literal, NamedTuple

from crninfer.network.units import find_unit

type Role = Literal[
    "time", "date", "run", "label", "remark", "temperature", "pH", "sd", "key", "unit", "value", "species",
    "condition", "ignored",
]  # fmt: skip

_SD = r"(?:sd|s\.d\.|std|st\.?\s?dev\.?|std[ ._]*dev\.?|standard[ _]deviation|sigma|σ|err|error|sem|±|\+/-)"
_NUMBERED = r"(?:[ _.-]*(?:id|no\.?|nr\.?|number|name|label|#))?"
_ROLES: dict[Role, str] = {
    "time": r"(?:(?:elapsed|reaction|rxn|run|sampl(?:e|ing)|incubation|relative)[ _.]*)?times?"
    r"(?:[ _]*(?:points?|elapsed))?|elapsed|duration|zeit|temps|tiempo|(?-i:[Tt]empo)",
    "date": r"date|date[ _/-]*(?:and |& )?time|time[ _]?stamp|clock(?:[ _]time)?|time[ _]of[ _]day|datum",
    "run": rf"(?:experiment|expt?\.?|run){_NUMBERED}",
    "label": rf"(?:sample|batch|trial|series|data[ _]?set|well|vial|flask|reactor|condition|group){_NUMBERED}"
    r"|id|label",
    "remark": rf"notes?|comments?|remarks?|operator|(?:rep|replicate|repeat|injection){_NUMBERED}"
    r"|index|row|entry|#|no\.|nr\.?|unnamed: \d+",
    "temperature": r"(?:.+[ _.:])?temp(?:[eé]ratur[ea]?)?(?:[ _]*(?:°|deg)?[ _]?[CKF]|[ _.\d].*)?"
    r"|(?-i:T[ _]?(?:[°º]|deg).*)|(?:[°º]|deg ?)[CF]|celsius|kelvin",
    "pH": r"(?-i:pH|ph|PH)(?:[ _]value)?",
    "sd": _SD,
    "key": r"species|compound|analyte|component|substance|metabolite|observable|variable|name",
    "unit": r"units?",
    "value": r"values?|conc\.?|concentrations?|amount|measurement",
}
_ROLE = re.compile("|".join(f"(?P<{role}>{words})" for role, words in _ROLES.items()), re.IGNORECASE)
_SD_OF = re.compile(
    rf"{_SD}\s*\((.+)\)|{_SD}(?:[ _]of)?[ _](.+)|(.+?)(?:[ _.]+{_SD}|\s*\({_SD}\)|\s*±)", re.IGNORECASE
)
_MEAN = r"(?:mean|avg\.?|average)"
_MEAN_OF = re.compile(
    rf"{_MEAN}\s*\((.+)\)|{_MEAN}(?:[ _]of)?[ _](.+)|(.+?)(?:[ _.]+{_MEAN}|\s*\({_MEAN}\))", re.I
)
_GENERIC = re.compile(
    rf"{_ROLES['value']}|{_MEAN}|(?:peak[ _])?(?:area|height)|signal|response|result|reading|intensity|integral"
    r"|abs(?:orbance)?|level|quantity|residue|(?-i:y|val|DV)",
    re.IGNORECASE,
)
_DEGREES = re.compile(r"(?:[°º]|deg(?:rees)?)\s*([CFcf])|(℃|[Cc]elsius)|([Kk]elvin)|([CKF])")
_CLOCK = re.compile(r"h+:mm?(?::ss?)?|h:min|m+:ss?|min:s(?:ec)?", re.IGNORECASE)
_BRACKETED = re.compile(r"(.*\S)\s*(?:\(([^()]+)\)|\[([^][]+)\])")
_WIDE = str.maketrans("（）［］／", "()[]/")
_SEPARATOR = re.compile(r"\s*[/,]\s*|\s+in\s+|[ _.]")


class Heading(NamedTuple):
    role: Role
    name: str  # for a standard deviation, that of its species, if the heading gives it
    unit: str | None = None


def folded(name: str) -> str:
    """A name without the differences that a slip of typing makes."""
    return unicodedata.normalize("NFKC", name).casefold().rstrip(".")


def unit_of(text: str) -> str | None:
    """The canonical spelling of a unit of any kind, with or without brackets round it."""
    text = text.strip("()[]/ ")
    if degrees := _DEGREES.fullmatch(text):
        letter = (degrees[degrees.lastindex or 0][0].upper()).replace("℃", "C")
        return "K" if letter == "K" else f"°{letter}"
    if _CLOCK.fullmatch(text):
        return "h:mm" if text[0] in "hH" else "mm:ss"
    return unit.name if (unit := find_unit(text)) else None


def is_time_unit(text: str | None) -> bool:
    return text in ("h:mm", "mm:ss") or ((unit := find_unit(text)) is not None and unit.base == "s")


def is_generic(name: str) -> bool:
    """Whether a heading says what kind of number a column holds, but not of which species."""
    return bool(_GENERIC.fullmatch(name) or (len(name) > 1 and find_unit(name)))


def _role(name: str) -> Role:
    match = _ROLE.fullmatch(name)
    return match.lastgroup if match else "species"  # type: ignore[return-value]


def _split_unit(text: str) -> tuple[str, str | None]:
    """Only a unit that suits the name is split off, so that `NaCl (s)` and `Na/K` stay whole."""
    cuts = [(text[: cut.start()], text[cut.end() :], cut[0]) for cut in _SEPARATOR.finditer(text)]
    if match := _BRACKETED.fullmatch(text):
        cuts.insert(0, (match[1], match[2] or match[3], "("))
    for name, tail, cut in cuts:
        name, unit, role = name.strip(" /,"), unit_of(tail), _role(name.strip(" /,"))
        firm = cut not in " _."
        if not name:
            continue
        if unit is None:
            per = cut == "(" and re.fullmatch(r"\w{0,4}(?:g|mol|U|cells|CFU)/\w+", tail)
            if per or (cut == "(" and role in ("time", "date", "pH", "temperature")):
                capital = role == "time" and is_time_unit(tail.lower())  # as in `TIME (S)`
                return name, unit_of(tail.lower()) if capital else tail.strip()
        elif is_time_unit(unit):
            if role in ("time", "date") or name == "t" or (firm and (name == "T" or len(tail) > 2)):
                return name, unit
        elif unit in ("°C", "°F", "K"):
            if role == "temperature" or (firm and (name == "T" or len(tail) > 1)):
                return name, unit
        elif firm or (tail.endswith(("M", "%")) and tail != "M") or "/" in tail:
            return name, unit
    return text, None


def _unbracket(name: str) -> str | None:
    """`A` for `[A]`, but nothing for `[A][B]`."""
    inner = name[1:-1]
    if name[:1] + name[-1:] == "[]" and inner.strip() and not re.match(r"[^[]*\].*\[", inner):
        return inner.strip()
    return None


@lru_cache(maxsize=4096)
def parse_heading(text: str) -> Heading:
    """A name in square brackets is always a species."""
    text = " ".join(text.translate(_WIDE).split())
    name, unit = (text, None) if _unbracket(text) else _split_unit(text)
    if species := _unbracket(name):
        return Heading("species", species, unit)
    role = _role(name)
    if role == "sd":
        return Heading("sd", "", unit)
    if role == "species" and (match := _SD_OF.fullmatch(name)):
        of = parse_heading(match[match.lastindex or 0])
        return Heading("sd", of.name, unit or of.unit)
    if role == "species" and (match := _MEAN_OF.fullmatch(name)):
        of = parse_heading(match[match.lastindex or 0])
        return of._replace(unit=unit or of.unit)
    if role == "temperature" and not unit:
        letter = re.search(r"(?:[°º]|deg ?)[CF]$|celsius|kelvin|(?-i:(?<=[a-z_])[CKF]$)", name, re.IGNORECASE)
        return Heading(role, name, letter and unit_of(letter[0]))
    if role == "species" and unit in ("°C", "°F", "K") and not re.search(r"(?:^|\s)\d+$", name):
        return Heading("temperature", name, unit)
    if role == "species" and name in ("t", "T") and is_time_unit(unit):
        return Heading("time", name, unit)
    return Heading(role, name, unit)


@lru_cache(maxsize=4096)
def time_rank(text: str) -> int:
    """How surely a heading names the time: 0 not at all, 1 as a last resort, 5 beyond doubt."""
    role, name, unit = parse_heading(text)
    if role in ("time", "date"):
        return 5 if role == "time" else 2
    if role != "species" or text.startswith("["):
        return 0
    if text in ("T", "s", "h", "d"):
        return 1
    if text == "t":
        return 4
    return 3 if is_time_unit(unit) or (is_time_unit(text) and text not in ("ms", "ns")) else 0


def time_unit(text: str) -> str | None:
    """The unit of time that ends a heading which is known to be the time's, as in `Age (s)`."""
    last = re.search(r"[^\s()[\]/,_]+(?=[)\]]?$)", text)
    return unit_of(last[0]) if last and is_time_unit(unit_of(last[0])) else None


def time_columns(headings: list[str]) -> list[int]:
    """The columns with the best claim to be the time. A doubtful letter must lead the species."""
    ranks = list(map(time_rank, headings))
    best = max(ranks, default=0)
    columns = [j for j, rank in enumerate(ranks) if rank == best > 0]
    if best == 1:
        first = next(j for j, text in enumerate(headings) if text and parse_heading(text).role == "species")
        return [first] if first in columns else []
    return columns

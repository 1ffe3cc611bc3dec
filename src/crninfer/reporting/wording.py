"""How numbers, units and reactions are written for a reader."""

import math
import re

from crninfer.network.names import QUOTED

_RAISED = str.maketrans("0123456789-.", "⁰¹²³⁴⁵⁶⁷⁸⁹⁻˙")


def number(value: float | None, digits: int = 3) -> str:
    """So many significant digits, with an exponent only for the very small and the very large."""
    if value is None or math.isnan(value):
        return "–"
    if 10 ** (digits - 1) <= abs(value) < 1e6:
        return f"{value:.0f}"
    text = f"{value:.{digits - 1}e}" if 0 < abs(value) < 1e-3 else f"{value + 0.0:.{digits}g}"
    return re.sub(r"\.?0*e\+?(-?)0*", r"e\1", text)


def digits_for(value: float, low: float | None, high: float | None) -> int:
    """Enough digits to tell the ends of an interval apart."""
    if low is None or high is None or not value or not high > low:
        return 3
    return min(max(3, 2 + math.ceil(math.log10(abs(value) / (high - low)))), 8)


def percent(probability: float | None) -> str:
    """Never 0% or 100%, which no finite data can justify."""
    if probability is None:
        return "–"
    return ">99%" if probability > 0.99 else "<1%" if probability < 0.01 else f"{probability:.0%}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 or noun.endswith('s') else 's'}"


def with_unit(label: str, unit: str | None) -> str:
    return f"{label} ({unit})" if unit else label


def typeset(unit: str) -> str:
    """`mM^-1` as `mM⁻¹`."""
    return re.sub(r"\^(-?[\d.]+)", lambda power: power[1].translate(_RAISED), unit)


def arrowed(equation: str) -> str:
    """An equation with a true arrow, and ∅ for nothing. Quoted names stay as they are."""
    signs = {"->": "→", "0": "∅"}
    pattern = rf"{QUOTED}|->|^0(?= ->)|(?<=-> )0(?=$|;)"
    return re.sub(pattern, lambda match: signs.get(match[0], match[0]), rounded(equation))


def rounded(equation: str) -> str:
    """With four digits for a coefficient that holds a ratio of volumes."""
    pattern = rf"{QUOTED}|(?<!\S)(\d+\.\d{{6,}})(?= )"
    return re.sub(pattern, lambda match: f"{float(match[1]):.4g}" if match[1] else match[0], equation)


def raised(law: str) -> list[tuple[str, str]]:
    """A law in pieces, each with the numerical exponent that follows it, if any. Names stay as they are."""
    pieces, start = [], 0
    for match in re.finditer(rf"{QUOTED}|\[[^]]*\]|\^(-?[\d.]+(?:e-?\d+)?)", law):
        if match[1]:
            pieces.append((law[start : match.start()], match[1].replace("-", "−")))
            start = match.end()
    return [*pieces, (law[start:], "")]


def unquoted(law: str) -> str:
    """`["R-OH"]` as `[R-OH]`, since the brackets already show where a name ends."""
    return re.sub(r'\["([^]["\\]+)"\]', r"[\1]", law)

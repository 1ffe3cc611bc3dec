"""What a result says, in the words that the terminal, the report and the notebook share."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd

from crninfer.reporting.wording import counted, digits_for, interval, number, percent, typeset
from crninfer.results.record import Estimate, Record

SURE, LIKELY = 0.9, 0.5  # probabilities at which the wording changes
_EPIDEMIC = {"beta": "Transmission rate", "gamma": "Recovery rate", "R0": "Basic reproduction number"}


@dataclass(frozen=True)
class Row:
    """One reaction of the best network."""

    number: int  # from 1
    estimate: Estimate
    unit: str
    probability: float | None
    partners: tuple[int, ...]  # the numbers of the reactions that it cannot be separated from

    @property
    def _digits(self) -> int:
        return digits_for(self.estimate.reaction.k or 0.0, self.estimate.low, self.estimate.high)

    @property
    def constant(self) -> str:
        return f"{number(self.estimate.reaction.k, self._digits)} {typeset(self.unit)}".strip()

    @property
    def interval(self) -> str:
        estimate = self.estimate
        none = estimate.status == "fixed" or (estimate.status, estimate.low, estimate.high) == (
            "estimated",
            None,
            None,
        )
        return "–" if none else interval(estimate.low, estimate.high, self._digits)

    @property
    def flag(self) -> str:
        if self.partners:
            more = " and others" if len(self.partners) > 4 else ""
            return f"inseparable from {', '.join(map(str, self.partners[:4]))}{more}"
        return "" if self.estimate.status == "estimated" else self.estimate.status


@dataclass(frozen=True)
class Verdict:
    level: Literal["good", "open", "bad"]
    headline: str
    warnings: tuple[str, ...]  # reasons not to trust the result; they come before all else
    details: tuple[str, ...]


def rows_of(record: Record) -> list[Row]:
    best = record.best
    probability = {entry.equation: entry.probability for entry in reversed(record.reactions)}
    group = {index: members for members in best.inseparable for index in members}
    return [
        Row(
            index + 1,
            estimate,
            estimate.unit,
            probability.get(estimate.reaction.equation),
            tuple(other + 1 for other in group.get(index, ()) if other != index),
        )
        for index, estimate in enumerate(best.estimates)
    ]


def leading(rows: list[Row], count: int) -> list[Row]:
    """The most probable rows, or else the first, in their own order."""
    chosen = sorted(rows, key=lambda row: -round(row.probability or 0.0, 2))[:count]
    return sorted(chosen, key=lambda row: row.number)


def unmeasured(record: Record) -> list[int]:
    """The species that no column measures alone."""
    seen = record.best.observation != 0
    return (~seen[seen.sum(axis=1) == 1].any(axis=0)).nonzero()[0].tolist()


def reaction_table(record: Record) -> pd.DataFrame:
    """The table of reactions.csv."""
    cells = [
        (
            row.estimate.reaction.equation,
            row.estimate.rate_law.replace("·", "*"),
            row.estimate.reaction.k,
            row.estimate.low,
            row.estimate.high,
            row.unit,
            row.probability,
            row.estimate.status,
        )
        for row in rows_of(record)
    ]
    columns = ["equation", "rate_law", "k", "k_low", "k_high", "unit", "probability", "status"]
    return pd.DataFrame(cells, columns=columns)


def quantities(record: Record) -> list[tuple[str, str, str]]:
    """The label, value and interval of each epidemic quantity that the record holds."""
    found, extras = [], record.extras
    for key, label in _EPIDEMIC.items():
        if (value := extras.get(key)) is not None:
            low, high = extras.get(f"{key}_low"), extras.get(f"{key}_high")
            digits, time = digits_for(value, low, high), record.data.time_unit
            unit = typeset(f" {time}^-1") if time and key != "R0" else ""
            span = (
                "–"
                if f"{key}_low" not in extras or "training" in extras
                else "fixed"
                if low == high == value
                else None
            )
            found.append(
                (f"{label}, {key}", number(value, digits) + unit, span or interval(low, high, digits))
            )
    return found


def _headline(record: Record) -> tuple[Literal["good", "open", "bad"], str]:
    best, size = record.best, counted(len(record.best.estimates), "reaction")
    if record.problems:
        return "bad", "Do not rely on this model"
    if not best.estimates:
        return "open", "No reaction stands out from the noise"
    if record.timed_out:
        return "open", f"The best network so far has {size}"
    if best.probability is None and record.command == "infer":
        return "open", f"A network of {size} fits the data"
    if best.probability is None and any(e.status in ("unbounded", "inseparable") for e in best.estimates):
        return "open", "The mechanism fits, but the data do not settle every constant"
    if best.probability is None:
        return "good", "The mechanism fits the data"
    if best.probability >= SURE:
        return "good", f"The data point to one network, of {size}"
    if best.probability >= LIKELY:
        return "open", f"A network of {size} leads, but it has rivals"
    return "open", "The data do not single out one network"


def _ranking(record: Record, rows: list[Row]) -> str:
    if record.best.probability is None:
        return "It was not weighed against other networks, and others may fit as well."
    count = len(record.credible)
    share = f"The best network has probability {percent(record.best.probability)} among those searched"
    text = f"{share}." if count == 1 else f"{share}; it takes {count} networks to reach 95%."
    if record.problems:
        return f"{text} That ranks the networks, but does not show that any of them is right."
    sure = sum((row.probability or 0.0) >= SURE for row in rows)
    if len(rows) > 1:
        part = "each" if sure == len(rows) else sure or "none"
        verb = "have" if 1 < sure < len(rows) else "has"
        text += f" Of its {len(rows)} reactions, {part} {verb} a probability of {SURE:.0%} or more."
    return text


def verdict(record: Record) -> Verdict:
    """The answer in plain words, and how far to trust it."""
    rows, best = rows_of(record), record.best
    late = ("The time limit stopped the search, so a better network may have been missed.",)
    details = [_ranking(record, rows)]
    if best.alternatives or any(estimate.equivalents for estimate in best.estimates):
        details.append(
            "Other reactions give exactly the same dynamics, so no such data can choose between them."
        )
    loose = sum(row.estimate.status in ("unbounded", "inseparable") for row in rows)
    if loose:
        details.append(f"The data leave {counted(loose, 'constant')} unbounded, or tied to another.")
    return Verdict(*_headline(record), record.problems + late * record.timed_out, tuple(details))

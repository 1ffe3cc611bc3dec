"""The tables beside that of the reactions, which the terminal, the report and the notebook share."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from crninfer.network.expressions import TEMPERATURE, write
from crninfer.reporting.estimates import exponents, leading_constant, stated, varies
from crninfer.reporting.wording import number, with_unit
from crninfer.results.columns import stated_signals
from crninfer.results.record import Quantity, Record

_EPIDEMIC = {"beta": "Transmission rate", "gamma": "Recovery rate", "R0": "Basic reproduction number"}
_SAME = 0.01  # optima that agree on a value to this share differ only by where the optimiser stopped


@dataclass(frozen=True)
class TextTable:
    title: str
    headings: tuple[str, ...]
    rows: list[tuple[str, ...]]
    note: str = ""

    @classmethod
    def of(
        cls, title: str, headings: Sequence[str], rows: Sequence[Sequence[str]], note: str = ""
    ) -> TextTable:
        """A column with nothing to say is left out."""
        used = [j for j in range(len(headings)) if any(row[j] for row in rows)]
        return cls(
            title, tuple(headings[j] for j in used), [tuple(row[j] for j in used) for row in rows], note
        )


def epidemic_rates(record: Record) -> list[tuple[str, str, str]]:
    """The label, value and interval of β, γ and R0, if the record holds them."""
    found, extras, time = [], record.extras, record.data.time_unit
    for key, label in _EPIDEMIC.items():
        if (value := extras.get(key)) is not None:
            low, high = extras.get(f"{key}_low"), extras.get(f"{key}_high")
            unit, fixed = f"{time or 'time'}^-1" if key != "R0" else "", low == high == value
            bare = fixed or f"{key}_low" not in extras or "training" in extras
            text = stated(Quantity(key, value, low, high, unit, "fixed" if bare else "unbounded"))
            found.append((f"{label}, {key}", text.value, "fixed" if fixed else text.interval))
    return found


def _named(record: Record) -> list[Quantity]:
    """The parameters and derived quantities that are not shown with a reaction."""
    best = record.best
    shown = {each for e in best.estimates for each in (leading_constant(best, e), e.reaction.activation)}
    if (
        record.orders
    ):  # their table gives these; but a Hill coefficient, which stands in several powers, is no order
        powers = [name for estimate in best.estimates for name in exponents(estimate)]
        shown |= {p.name for p in best.parameters if powers.count(p.name) == 1 and p.status == "estimated"}
    if epidemic_rates(record):
        shown |= {*_EPIDEMIC, "N", *(f"{name}_start" for name in record.species)}
    return [q for q in (*best.parameters, *best.derived) if q.name not in shown or q.run is not None]


def _parameters(record: Record) -> TextTable:
    best, named = record.best, sorted(_named(record), key=lambda quantity: quantity.run is not None)
    groups = {str(p.by) for p in best.network.parameters if p.by}
    headings = (
        "Name",
        "Run" if groups == {"run"} else ", ".join(sorted(groups)),
        "Value",
        "95% interval",
        "Note",
    )
    combined = any(
        q.name not in dict(best.network.derived) and re.search("[*/^+]", q.name) for q in best.derived
    )
    note = "Of a combination, the data fix the whole but not the parts. Unnamed constants go by their reaction, as k2."
    rows = [(q.name, q.run or "", *stated(q, best.network.declared.get(q.name))) for q in named]
    return TextTable.of("Parameters", headings, rows, note * combined)


def in_one_cell(quantity: Quantity | None) -> str:
    if quantity is None:
        return ""
    value, interval, flag = stated(quantity)
    bounded = quantity.low is not None and quantity.high is not None and interval != "–"
    return (
        f"{value} ({remarks})" if (remarks := ", ".join(filter(None, [interval * bounded, flag]))) else value
    )


def _energies(record: Record) -> TextTable:
    best, rows = record.best, []
    for i, e in enumerate(best.estimates, start=1):
        if e.activation is not None and not varies(best, e.reaction.activation):
            entropy = None if varies(best, leading_constant(best, e)) else e.entropy
            rows.append((str(i), e.reaction.equation, *map(in_one_cell, (e.activation, e.enthalpy, entropy))))
    note = "Intervals are 95%."
    note += " ΔS‡ takes 1 mol/L as the standard state." * any(row[-1] for row in rows)
    title = f"Activation, at {best.network.reference}"
    return TextTable.of(title, ("#", "Reaction", "Ea", "ΔH‡", "ΔS‡"), rows, note)


def _optima(record: Record) -> TextTable:
    best, rows = record.best, list[tuple[str, ...]]()
    named = {(quantity.name, quantity.run) for quantity in _named(record)}
    values = [
        (f"k of {e.reaction.equation}", [o.k[i] for o in best.optima]) for i, e in enumerate(best.estimates)
    ]
    values += [
        (p.name if p.run is None else f"{p.name} ({p.run})", [o.parameters[i] for o in best.optima])
        for i, p in enumerate(best.parameters)
        if (p.name, p.run) in named
    ]
    for name, found in values if best.optima else ():
        if not np.allclose(array := np.array(found, float), array[0], rtol=_SAME, atol=0):
            rows.append((name, *map(number, found)))
    rows += [("Log-likelihood", *(f"{o.log_likelihood:.1f}" for o in best.optima))] * bool(best.optima)
    headings = ["Value", *(f"Optimum {i + 1}" for i in range(len(best.optima)))]
    return TextTable.of("Values that fit equally well", headings, rows, "Curves and bands follow the first.")


def estimate_tables(record: Record) -> list[TextTable]:
    """Only those that this result has."""
    return [table for table in (_parameters(record), _energies(record), _optima(record)) if table.rows]


def conditions_table(record: Record) -> TextTable:
    """Each run's known inputs, and the labels that group its parameters."""
    data = record.data
    labels = [
        by
        for by in dict.fromkeys(p.by for p in record.network.parameters)
        if by and by in data.runs[0].labels
    ]

    def span(values: np.ndarray) -> str:
        return " to ".join(dict.fromkeys(number(float(x), 4) for x in (values.min(), values.max())))

    headings = [
        with_unit(name, data.temperature_unit if name == TEMPERATURE else None) for name in data.conditions
    ]
    rows = [
        (
            run.name,
            *(span(run.conditions[name]) for name in data.conditions),
            *(run.labels.get(by, "") for by in labels),
        )
        for run in data.runs
        if headings or labels
    ]
    return TextTable.of("Conditions", ["Run", *headings, *labels], rows)


def signal_lines(record: Record) -> list[str]:
    """What each column measures, unless it is simply the species of its name."""
    lines = []
    for column, signal in zip(record.data.columns, stated_signals(record)):
        text = write(signal, times="·")
        if period := record.periods.get(column):
            span = f"{number(period)} {record.data.time_unit or 'in time'}"
            lines.append(f"{column} = the rise in {text} over the last {span}")
        elif signal != column:
            lines.append(f"{column} = {text}")
    return lines

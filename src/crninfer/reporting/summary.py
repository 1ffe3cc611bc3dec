"""What a result says, in the words that the terminal, the report and the notebook share."""

from dataclasses import dataclass
from typing import Literal

from crninfer.reporting.estimates import Row, rows_of
from crninfer.reporting.plots.waterfall import waterfall_caption
from crninfer.reporting.wording import counted, number, percent
from crninfer.results.predict import added_species
from crninfer.results.record import Record, is_of_petab, misfits

SURE, LIKELY = 0.9, 0.5  # probabilities at which the wording changes
_REMARKS = 6  # more would push the reactions off the first screen
_REMARK_ORDER = {"misfit": 0, "ambiguous": 1, "outlier": 3}  # outliers may be many, so all else comes first
_UNSEPARATED = ("unvaried", "inseparable")

type Level = Literal["good", "open", "bad"]


@dataclass(frozen=True)
class Summary:
    level: Level
    headline: str
    warnings: tuple[str, ...]  # reasons not to trust the result
    details: tuple[str, ...]
    remarks: tuple[str, ...]  # the leading findings that are not serious
    further: tuple[str, ...]  # the rest of them
    unseparated: tuple[str, ...]  # what the runs cannot separate, where rate laws were searched


def searched_laws(record: Record) -> bool:
    return bool(record.orders or record.claims)


def _whatever_the_laws(record: Record) -> float:
    """The probability of the best network's reactions, summed over the rivals that differ only in their laws."""
    equations = [{estimate.reaction.equation for estimate in model.estimates} for model in record.networks]
    return sum(m.probability or 0.0 for m, own in zip(record.networks, equations) if own == equations[0])


def unmeasured(record: Record) -> list[int]:
    """The species that no column measures alone, and no condition gives; but not one that only rivals add."""
    seen = record.best.observation != 0
    alone = seen[seen.sum(axis=1) == 1].any(axis=0)
    reacting = {name for estimate in record.best.estimates for name in estimate.reaction.species}
    known = {*record.data.conditions, *(name for name in added_species(record) if name not in reacting)}
    return [i for i, name in enumerate(record.species) if not alone[i] and name not in known]


def _named_headline(record: Record) -> tuple[Level, str]:
    name, probability = record.best.name, record.best.probability or 0.0
    missed = [finding.serious for finding in misfits(record.findings)]
    if record.problems:
        return "bad", "None of the models fits the data" if any(missed) else "Do not rely on this ranking"
    if probability < LIKELY:
        return "open", "The data do not single out one model"
    if missed:
        return "open", f"The best model, {name}, fits closely, but not exactly"
    if probability >= SURE:
        return "good", f"The data point to one model: {name}"
    return "open", f"The best model is {name}, but it has rivals"


def _headline(record: Record) -> tuple[Level, str]:
    if record.best.name:
        return _named_headline(record)
    best, size = record.best, counted(len(record.best.estimates), "reaction")
    if record.problems:
        return "bad", "Do not rely on this model"
    if not best.estimates:
        return "open", "No reaction stands out from the noise"
    if record.timed_out:
        return "open", f"The best network so far has {size}"
    if misfits(record.findings):
        subject = f"A network of {size}" if record.command == "infer" else "The mechanism"
        return "open", f"{subject} fits closely, but not exactly"
    if best.probability is None and record.command == "infer":
        return "open", f"A network of {size} fits the data"
    if best.probability is None and not best.settled:
        return "open", "The mechanism fits, but the data do not settle every constant"
    if best.probability is None:
        return "good", "The mechanism fits the data"
    if best.probability >= SURE:
        return "good", f"The data point to one network, of {size}"
    if (together := _whatever_the_laws(record)) >= SURE and len(best.estimates) == 1:
        return "open", "The reaction is clear, but its rate law has rivals"
    if together >= SURE:
        return "open", f"The {size} are clear, but their rate laws have rivals"
    if together >= LIKELY:
        return "open", f"A network of {size} leads, but it has rivals"
    return "open", "The data do not single out one network"


def _ranking(record: Record, rows: list[Row]) -> str:
    if record.best.probability is None:
        return "It was not weighed against other networks, and others may fit as well."
    count = len(record.credible)
    if name := record.best.name:
        text = (
            f"Of the {len(record.networks)} models, {name} has probability {percent(record.best.probability)}"
        )
        text += "." if count == 1 else f"; it takes {count} to reach 95%."
        return text + " That does not show that it is right." * bool(record.problems)
    share = f"The best network has probability {percent(record.best.probability)} among those searched"
    together = _whatever_the_laws(record)
    if percent(together) != percent(record.best.probability):
        subject, laws = (
            ("The reaction has", "law") if len(rows) == 1 else ("Together the reactions have", "laws")
        )
        share = (
            f"{subject} probability {percent(together)} among the networks searched, "
            f"and {percent(record.best.probability)} with the rate {laws} shown"
        )
    text = f"{share}." if count == 1 else f"{share}; it takes {count} networks to reach 95%."
    if record.problems:
        return f"{text} That ranks the networks, but does not show that any of them is right."
    sure = sum((row.probability or 0.0) >= SURE for row in rows)
    if len(rows) > 1 and (together < SURE or not searched_laws(record)):
        part = "each" if sure == len(rows) else sure or "none"
        verb = "have" if 1 < sure < len(rows) else "has"
        text += f" Of its {len(rows)} reactions, {part} {verb} a probability of {SURE:.0%} or more."
    return text


def summary_of(record: Record) -> Summary:
    """The answer in plain words, and how far to trust it."""
    rows, best = rows_of(record), record.best
    late = ("The time limit stopped the search, so a better network may have been missed.",)
    details = [_ranking(record, rows)]
    if is_of_petab(record):
        details.append(f"Its log-likelihood is {best.log_likelihood:.2f}. {waterfall_caption(record)}")
    if not rows:
        details.insert(0, "The best network is empty: it has no reactions, so nothing in it changes.")
    if best.alternatives or any(estimate.equivalents for estimate in best.estimates):
        details.append(
            "Other reactions give exactly the same dynamics, so no such data can choose between them."
        )
    loose = sum(row.estimate.status in ("unbounded", "inseparable") for row in rows)
    if loose:
        details.append(f"The data leave {counted(loose, 'constant')} unbounded, or tied to another.")
    if record.held_out is not None:
        details.append(
            f"Fitted without one run, it predicts that run with a typical error of {number(100 * record.held_out, 2)}% "
            "of the data's range."
        )
    mild = sorted((f for f in record.findings if not f.serious), key=lambda f: _REMARK_ORDER.get(f.kind, 2))
    apart = [f for f in mild if f.kind in _UNSEPARATED and searched_laws(record)]
    mild, unseparated = [f for f in mild if f not in apart], tuple(dict.fromkeys(f.message for f in apart))
    warnings, remarks = record.problems + late * record.timed_out, tuple(finding.message for finding in mild)
    return Summary(
        *_headline(record), warnings, tuple(details), remarks[:_REMARKS], remarks[_REMARKS:], unseparated
    )

"""Findings for the default settings, and for the user's data sets."""

from crninfer.reporting.wording import percent
from crninfer.studies.findings.parts import Read, extremes, listed


def suites(read: Read) -> str:
    table = read("suites_summary").set_index(["suite", "cases"])
    return (
        f"Exact recovery is {listed(table['exact'], label='{} ({} cases)')}. "
        f"The median CPU time in milliseconds is {listed(1000 * table['cpu_seconds'], ',.0f')}."
    )


def laboratory(read: Read) -> str:
    cases = read("laboratory_cases")
    return (
        f"Over {cases['case'].nunique()} networks, the share found exactly is "
        f"{extremes(cases.groupby('flaw')['exact'].mean(), label='“{}”')}. In all, a term is invented in "
        f"{cases['invented'].mean():.0%} of cases, and the intervals hold {cases['intervals'].mean():.0%} "
        "of the true constants."
    )


def rate_laws(read: Read) -> str:
    cases = read("rate_laws_cases")
    return (
        f"The prediction is right in {cases['right'].sum()} of {len(cases)} cases: "
        f"{extremes(cases.groupby('family')['right'].mean())}. Its median error is "
        f"{cases['error'].median():.1%}, and the bands hold {cases['inside'].mean():.0%} of the true curves."
    )


def published(read: Read) -> str:
    table = read("published_studies")
    return (
        f"The median error is {table['error'].median():.1%}, and {(table['error'] < 0.1).sum()} of "
        f"{len(table)} studies are under 10%. The bands hold {table['inside'].mean():.0%} of the points. "
        f"One reaction consumes the known reactants in {table['consumed'].sum()} studies, and "
        f"{table['orders_right'].sum()} of {table['orders'].sum()} orders match their references."
    )


def dataset(read: Read) -> str:
    table = read("datasets")
    chance, reactions = table["network_probability"].dropna(), "; ".join(table["reaction"].dropna())
    return (
        ("" if table["adequate"].all() else "It does not fit the data. ")
        + "".join(f"The best model is {name}. " for name in table["model"].dropna()[:1])
        + (f"The reactions are {reactions}." if reactions else "There is no reaction.")
        + "".join(f" The network's probability is {percent(value)}." for value in chance[:1])
    )

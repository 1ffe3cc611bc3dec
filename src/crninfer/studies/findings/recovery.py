"""Findings for the comparison of methods, from the rows that each figure shows."""

import pandas as pd

from crninfer.studies import figure_parts as parts
from crninfer.studies.findings.parts import Read, extremes, listed


def _named(cells: pd.DataFrame) -> pd.DataFrame:
    labels = {method["method"]: parts.label(method, " (") for method, _ in parts.by_method(cells)}
    names = {method: label + ")" * ("(" in label) for method, label in labels.items()}
    return cells.assign(name=cells["method"].map(names), exact=cells["exact"].astype(float))


def _defaults(read: Read) -> pd.DataFrame:
    rows = parts.at_default_strength(parts.reference(read("cells")))
    return _named(parts.need(rows, "method at its default strength"))


def _example(read: Read) -> pd.DataFrame:
    """The example cell, under the methods that its figures show."""
    cells = parts.one_cutoff(read("cells"))
    rows = cells[cells["cell"].isin(read("trajectories")["cell"])]
    shown = [method["method"] for method in parts.one_of_each(rows)]
    return _named(rows[rows["method"].isin(shown)]).set_index("name")


def penalty_functions(read: Read) -> str:
    most = read("penalties").groupby("penalty")["value"].max()
    return f"The most that a constant in this range is charged is {listed(most, '.3g')}."


def fitted_trajectories(read: Read) -> str:
    return (
        f"The largest distance from the true curves is {extremes(_example(read)['trajectory_error'], '.2g')}."
    )


def estimates_by_start(read: Read) -> str:
    return f"The share of starts that reach the best loss is {extremes(_example(read)['share_at_best'])}."


def cutoff_gap(read: Read) -> str:
    rows = _example(read).query("family != 'search'")
    return (
        f"The reactions kept give the true rate equations for {rows['exact'].sum():g} of {len(rows)} methods."
    )


def recovery_heatmaps(read: Read) -> str:
    rows = _defaults(read)
    shares = extremes(rows.groupby("name")["exact"].mean())
    return f"Over {rows['cell'].nunique()} cells, exact recovery is {shares}."


def log_against_linear(read: Read) -> str:
    shares = _defaults(read).groupby(["optimiser", "scale"])["exact"].mean()
    return f"Over the penalties, exact recovery is {listed(shares, label='{} on the {} scale')}."


def strength_sensitivity(read: Read) -> str:
    rows = _named(parts.reference(read("cells")))
    shares = rows.groupby(["name", "strength"])["exact"].mean().groupby("name")
    spread = parts.need((shares.max() - shares.min())[shares.size() > 1].to_frame(), "second strength")
    return (
        f"Between the best strength and the worst, the gap in exact recovery is {extremes(spread['exact'])}."
    )


def noise_and_size(read: Read) -> str:
    cells = _named(parts.need(parts.at_default_strength(parts.one_cutoff(read("cells"))), "default strength"))
    sentences = []
    for problem, axis, words in (
        ("case-study", "noise", "a noise of {:g}"),
        ("random", "species", "{} species"),
    ):
        rows = cells[cells["problem"] == problem]
        if len(rows := rows[rows[axis] == rows[axis].max()]):
            shares = extremes(rows.groupby("name")["exact"].mean())
            sentences.append(f"At {words.format(rows[axis].max())}, exact recovery is {shares}.")
    return " ".join(sentences)


def probability_calibration(read: Read) -> str:
    rows = parts.need(parts.one_cutoff(read("cells")).dropna(subset="claimed"), "search")
    return (
        f"Over {len(rows)} cells the search claims {rows['claimed'].mean():.0%} on average, and is right in "
        f"{rows['exact'].mean():.0%}. The credible set holds the truth in {rows['covered'].mean():.0%}."
    )


def accuracy_against_time(read: Read) -> str:
    methods = _defaults(read).groupby("name").agg({"exact": "mean", "cpu_seconds": "median"})
    best = methods.sort_values(["exact", "cpu_seconds"], ascending=[False, True]).iloc[0]
    return (
        f"The most accurate is {best.name}, with {best['exact']:.0%} in {best['cpu_seconds']:.2g} s. "
        f"The median seconds are {extremes(methods['cpu_seconds'], '.2g')}."
    )


def optimisers(read: Read) -> str:
    sentences = []
    for (problem, scale), rows in read("optimisers_cells").groupby(["problem", "scale"], sort=False):
        ends = rows.groupby("optimiser", sort=False)
        where = "the case study" if problem == "case-study" else "random networks"
        sentences.append(
            f"On {where} and the {scale} scale, the median loss less the truth's is "
            f"{listed(ends['loss_offset'].median(), '.1f')}; exact recovery is {listed(ends['exact'].mean())}."
        )
    return " ".join(sentences)

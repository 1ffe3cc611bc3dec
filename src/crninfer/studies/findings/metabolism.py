"""Findings for the metabolic networks."""

from crninfer.studies.findings.parts import Read, extremes, listed


def metabolism_grid(read: Read) -> str:
    cells, label = read("metabolism_grid").groupby(["noise", "runs"]), "noise {:g} (runs: {})"
    r2, share = cells["r2_stoichiometry"].median(), cells["determined_products"].mean()
    return (
        f"The median R² of the learnt net changes is {extremes(r2, '.3f', label)}. "
        f"The share of products that the data determine is {extremes(share, label=label)}."
    )


def metabolism_source(read: Read) -> str:
    least = read("metabolism_source").groupby(["method", "integrator", "noise"]).min(numeric_only=True)
    ours, theirs = (
        extremes(least[name], ".3f", "{} ({}, noise {:g})") for name in ("r2_constants", "r2_source")
    )
    return f"The least R² is {ours}. By the source's measure it is {theirs}."


def metabolism_constants(read: Read) -> str:
    least = read("metabolism_grid").groupby("noise")["r2_constants"].min()
    return f"The least R² of the constants is {listed(least, '.3f', 'noise {:g}')}."


def metabolism_ranks(read: Read) -> str:
    medians = read("metabolism_ranks").groupby(["preset", "integrator"])["rank"].median()
    return f"The median rank is {listed(medians, 'g', '{} ({})')}."


def metabolism_decoys(read: Read) -> str:
    means = read("metabolism_decoys").groupby(["penalty", "cutoff"])[["precision", "recall"]].mean()
    return " ".join(f"The mean {name} is {extremes(means[name], label='{} ({})')}." for name in means)

"""Findings for the choice of the next experiment."""

from crninfer.studies.findings.parts import Read, extremes, listed


def planning_campaigns(read: Read) -> str:
    policies = read("planning_{yields}_summary").groupby("policy", sort=False)
    reached = policies["reached"].sum() / policies["campaigns"].sum()
    return (
        f"The mean spent is {listed(policies['spent'].mean().sort_values(), ',.0f')}. "
        f"The share of campaigns that reach the goal is {extremes(reached)}."
    )


def planning_costs(read: Read) -> str:
    sentences = []
    for costs, rows in read("planning_{yields}_costs").groupby("costs", sort=False):
        policies = rows.groupby("policy", sort=False)
        reached = policies["reached"].sum() / policies["campaigns"].sum()
        spent = policies["spent"].mean()[reached == reached.max()]
        sentences.append(
            f"With {costs} costs, the surest policies reach the goal in {reached.max():.0%} of campaigns, "
            f"and spend {extremes(spent, ',.1f')}."
        )
    return " ".join(sentences)


def planning_regression(read: Read) -> str:
    table = read("planning_{yields}_held_out")
    errors = ((table["predicted"] - table["measured"]) ** 2).groupby(table["model"]).mean() ** 0.5
    return f"The RMS error in the yield is {extremes(errors, '.1f')}."


def design_outcome(read: Read) -> str:
    table = read("design")
    means = table[["designed", "random"]].mean()
    return (
        f"Over {len(table)} problems, the true network's mean probability goes from "
        f"{table['before'].mean():.0%} to {listed(means, label='a {} run')}."
    )

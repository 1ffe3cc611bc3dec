"""What the findings share."""

from collections.abc import Callable

import pandas as pd

type Read = Callable[[str], pd.DataFrame]
"""A table by its name, which may hold the figure's wildcards. One whose rows name a wildcard is cut to it."""


def listed(values: pd.Series, form: str = ".0%", label: str = "{}") -> str:
    """Such as "80% for l1 and 95% for search". `label` has a place for each level of the index."""
    parts = [
        f"{value:{form}} for {label.format(*(key if isinstance(key, tuple) else [key]))}"
        for key, value in values.dropna().items()
    ]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]])) or "not measured"


def extremes(values: pd.Series, form: str = ".0%", label: str = "{}") -> str:
    """The least and the greatest, or all of a few."""
    ranked = values.dropna().sort_values(kind="stable")
    if len(ranked) <= 3:
        return listed(ranked, form, label)
    if ranked.nunique() == 1:
        return f"{ranked.iloc[0]:{form}} for all {len(ranked)}"
    return f"from {listed(ranked[:1], form, label)} to {listed(ranked[-1:], form, label)}"

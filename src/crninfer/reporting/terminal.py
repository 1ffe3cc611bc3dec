"""The short table that ends a command."""

from crninfer.results.record import Record


def show(record: Record) -> None:
    for estimate in record.best.estimates:
        print(estimate.reaction.equation, estimate.reaction.rate_law, estimate.reaction.k, estimate.low, estimate.high)

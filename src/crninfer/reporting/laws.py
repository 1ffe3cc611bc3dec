"""What a search of rate laws adds to a result: the orders, and the answers to the usual questions."""

from crninfer.reporting.tables import TextTable
from crninfer.reporting.wording import percent
from crninfer.results.record import Order, Record

# The least probability for each answer. They mirror one another, and "yes" is as sure as the headline's.
_ANSWERS = ((0.9, "yes"), (0.7, "probably"), (0.3, "open"), (0.1, "probably not"), (0.0, "no"))


def _quoted(order: float) -> str:
    """To two decimals, and never as -0.00."""
    return f"{round(order, 2) + 0.0:.2f}"


def _interval(order: Order) -> str:
    low, high = _quoted(order.low), _quoted(order.high)
    return "the credible laws agree" if low == high else f"{low} to {high}"


def _orders(record: Record) -> TextTable:
    several, above = len(record.best.estimates) > 1, ["", *(order.equation for order in record.orders)]
    rows = [
        (
            order.equation * (several and order.equation != last),
            order.name,
            _quoted(order.value),
            _interval(order),
        )
        for order, last in zip(record.orders, above)
    ]
    note = "Each is the slope of ln rate against ln concentration halfway through a typical run, over all rival laws."
    return TextTable.of("Orders", ("Reaction", "In", "Order", "95% interval"), rows, note)


def _claims(record: Record) -> TextTable:
    rows = [
        (
            c.statement,
            next(word for least, word in _ANSWERS if c.probability >= least),
            percent(c.probability),
        )
        for c in sorted(record.claims, key=lambda claim: -claim.probability)
    ]
    return TextTable.of("Questions", ("Statement", "Answer", "Probability"), rows)


def law_tables(record: Record) -> list[TextTable]:
    """Only those that this result has."""
    return [table for table in (_orders(record), _claims(record)) if table.rows]

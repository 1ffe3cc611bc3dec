"""What `compare` adds to a result: the models by name, side by side."""

from crninfer.reporting.estimates import stated
from crninfer.reporting.tables import TextTable
from crninfer.reporting.wording import number, percent
from crninfer.results.record import Model, Record

_FIGURES = ("kcat", "Vmax", "Km", "Ki", "DT50", "DT90", "chi2_error")  # that users of a family quote


def _figure(model: Model, name: str) -> str:
    found = (q for q in (*model.parameters, *model.derived) if q.name == name and q.run is None)
    return next((stated(quantity).value for quantity in found), "")


def model_tables(record: Record) -> list[TextTable]:
    """None unless the networks have names."""
    rows = [
        (m.name, percent(m.probability), number(m.sse, 4), *(_figure(m, name) for name in _FIGURES))
        for m in record.networks
        if m.name
    ]
    return [TextTable.of("Models", ("Model", "Probability", "Sum of squares", *_FIGURES), rows)] * bool(rows)

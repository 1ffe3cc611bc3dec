"""A few known curves, and the text of tables that hold them."""

import numpy as np

T = np.array([0, 2, 4, 6, 8, 10, 12])
A, SLOW = np.exp(-0.2 * T).round(3), (2 * np.exp(-0.1 * T)).round(3)
B, LATE = (1 - A).round(3), (2 - SLOW).round(3)
FOUR = A, B, SLOW, LATE
NEAR = (A + 0.002).round(3)
COUNT = np.arange(1, 8)
CLOCK = [f"0:{t:02}:00" for t in T]
XY = ["x", "y"]
SETTINGS = "Instrument,UV-1\nDate,2024-01-05\nTime,09:30:00\nDuration,600\nWavelength,405\n\n"


def table(header, *columns, sep=","):
    columns = [[column] * len(T) if np.isscalar(column) else column for column in columns]
    return "\n".join([header] * bool(header) + [sep.join(map(str, row)) for row in zip(*columns)]) + "\n"


def across(name, values):
    return ",".join([name, *map(str, values)]) + "\n"


def turned(header, *rows):
    return "".join(map(across, header.split(","), rows))


def assert_runs(data, *runs, columns, names=None, times=T):
    assert data.columns == tuple(columns)
    assert len(data.runs) == len(runs)
    for run, values in zip(data.runs, runs):
        np.testing.assert_allclose(run.times, times)
        np.testing.assert_allclose(run.values, np.column_stack(values))
    assert names is None or [run.name for run in data.runs] == names


def stacked(heading, first, second):
    return table(f"{heading},time,A,B", first, T, A, B) + table("", second, T, SLOW, LATE)


def long(header, names=("A", "B"), values=(A, B), *lead):
    return header + "\n" * bool(header) + "".join(table("", *lead, n, T, v) for n, v in zip(names, values))

"""Clocks and tables."""

import time
from collections.abc import Callable, Iterable


def race(runners: list[Callable[[], object]], rounds: int = 5, slice_: float = 0.05) -> list[float]:
    """The least seconds that each call takes. They take turns, so that a drift in speed hits all alike."""
    best = [float("inf")] * len(runners)
    for _ in range(rounds):
        for i, run in enumerate(runners):
            began, calls = time.perf_counter(), 0
            while (elapsed := time.perf_counter() - began) < slice_ or not calls:
                run()
                calls += 1
            best[i] = min(best[i], elapsed / calls)
    return best


def cpu(run: Callable[[], object]) -> float:
    began = time.process_time()
    run()
    return time.process_time() - began


def duration(seconds: float) -> str:
    size, unit = (1e-6, "µs") if seconds < 1e-3 else (1e-3, "ms") if seconds < 1 else (1, "s")
    return f"{seconds / size:.3g} {unit}"


def header(title: str, *columns: str) -> None:
    print(f"\n### {title}\n")
    row(columns)
    row(["---"] * len(columns))


def row(cells: Iterable[object]) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)

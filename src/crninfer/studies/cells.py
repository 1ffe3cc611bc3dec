"""A cell is a folder of files. What a method may see is read apart from the truth."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from crninfer.data.read import read_data
from crninfer.files import PathLike
from crninfer.fitting.likelihood.noise import Noise, is_estimated
from crninfer.network.libraries.candidates import Candidates
from crninfer.network.model import Network
from crninfer.network.read import read_network
from crninfer.network.text import format_network
from crninfer.problem.pose import Measurements
from crninfer.problem.problem import Problem
from crninfer.selection.candidates import build_candidates


def write_cell(
    folder: PathLike,
    data: pd.DataFrame,
    initial: pd.DataFrame,
    candidates: Network,
    truth: Network,
    noise: str | float,
    seed: int,
    parameters: Mapping[str, Any],
    keep: Network | None = None,
) -> None:
    """`noise` and `keep` are as for `infer`. `parameters` become columns of the tables."""
    cell = Path(folder)
    cell.mkdir(parents=True, exist_ok=True)
    data.to_csv(cell / "data.csv", index=False)
    initial.to_csv(cell / "initial.csv", index=False)
    texts = {
        "candidates.txt": format_network(candidates),
        "settings.json": json.dumps({"noise": noise, "seed": seed}),
        "truth.txt": format_network(truth),
        "parameters.json": json.dumps(parameters),
    }
    for name, text in (texts | ({"keep.txt": format_network(keep)} if keep else {})).items():
        (cell / name).write_text(text, encoding="utf-8")


def cells_in(batch: PathLike) -> list[Path]:
    return sorted(path.parent for path in Path(batch).glob("*/data.csv"))


@dataclass(frozen=True, eq=False)
class Question:
    """All that a method is told about a cell."""

    problem: Problem
    noise: Noise
    candidates: Candidates
    seed: int

    @classmethod
    def read(cls, cell: Path) -> Question:
        settings = json.loads((cell / "settings.json").read_text(encoding="utf-8"))
        data = read_data(cell / "data.csv")
        measured, keep = Measurements.of(data, screen=is_estimated(settings["noise"])), cell / "keep.txt"
        library, _ = build_candidates(
            measured.species, cell / "candidates.txt", keep if keep.exists() else None
        )
        problem = measured.pose(library.network, cell / "initial.csv")
        return cls(problem, Noise.of(problem.samples, settings["noise"]), library, settings["seed"])


def read_truth(cell: Path) -> tuple[Network, dict[str, Any]]:
    """The true network, and the parameters that made the cell."""
    return read_network(cell / "truth.txt"), json.loads(
        (cell / "parameters.json").read_text(encoding="utf-8")
    )

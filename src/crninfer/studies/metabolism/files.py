"""A simulated metabolism as a folder that `fit`, `infer` and `simulate` can read."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

from crninfer.files import PathLike
from crninfer.network.libraries.candidates import MAX_CANDIDATES, autocatalytic
from crninfer.network.text import format_network
from crninfer.reporting.csv import csv_text
from crninfer.saving.guard import Output
from crninfer.studies.metabolic import Metabolism

_FILES = ("data.csv", "initial.csv", "truth.txt", "reactions.txt", "summary.json", "candidates.txt")


def generated_output(folder: PathLike) -> Output:
    return Output("simulated data", [Path(folder) / name for name in _FILES])


def summary(made: Metabolism) -> dict[str, Any]:
    settled = zip(made.species, made.lambdas.tolist(), made.baselines.tolist(), made.types.tolist())
    return {
        "preset": made.data.source,
        "activity_rank": made.rank,
        "runs": len(made.clean),
        "frames": len(made.times),
        "noise_sd": made.sd,
        "settings": asdict(made.preset),
        "reactions": [
            {"equation": reaction.equation, "k": reaction.k} for reaction in made.reactions.reactions
        ],
        "homeostasis": [
            dict(zip(("species", "lambda", "baseline", "type"), row)) for row in settled if row[1]
        ],
    }


def save(made: Metabolism, folder: PathLike, **recorded: Any) -> list[str]:
    """Write the files and return their names. `recorded` goes into the summary."""
    texts = {
        "data.csv": csv_text(made.table()),
        "initial.csv": csv_text(made.initial_table()),
        "truth.txt": format_network(made.network),
        "reactions.txt": format_network(made.bare),
        "summary.json": json.dumps(recorded | summary(made), indent=1) + "\n",
    }
    if len(made.species) * (len(made.species) - 1) <= MAX_CANDIDATES:
        texts["candidates.txt"] = format_network(autocatalytic(made.species))
    generated_output(folder).write({Path(folder) / name: text for name, text in texts.items()})
    return list(texts)

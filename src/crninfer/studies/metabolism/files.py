"""A simulated metabolism as a folder that `fit`, `infer` and `simulate` can read."""

import json
from dataclasses import asdict
from typing import Any

from crninfer.files import PathLike, staged
from crninfer.network.libraries.candidates import MAX_CANDIDATES, autocatalytic
from crninfer.network.text import format_network
from crninfer.reporting.csv import csv_text
from crninfer.studies.metabolic import Metabolism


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
    with staged(folder, stale=["candidates.txt"]) as scratch:
        for name, text in texts.items():
            (scratch / name).write_text(text, encoding="utf-8", newline="")
    return list(texts)

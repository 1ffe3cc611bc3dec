"""Planned runs as the tables and the command that take them back to the analysis."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from crninfer.data.additions import VOLUME_NAME, Additions
from crninfer.data.dataset import Run
from crninfer.data.parsing.choices import COLUMNS
from crninfer.data.parsing.headings import parse_heading, time_rank
from crninfer.data.tables import to_frame
from crninfer.files import PathLike, is_inline
from crninfer.network.expressions import TEMPERATURE
from crninfer.network.names import quote
from crninfer.planning.runs.dosing import frame_of
from crninfer.planning.runs.earlier import HELD_RUN, earlier_initial, estimated_initial, observation
from crninfer.planning.runs.space import Space
from crninfer.results.predict import added_species
from crninfer.results.record import Record

# The settings that the next call needs again, with the values that go without saying.
_CARRIED = {
    "keep": None, "exclude": None, "start_time": None, "noise": "species", "correlation": "auto",
    "observe": None, "formulas": None, "reservoirs": None, "basis": "molar", "hidden": None,
    "homeostasis": False, "residual": "auto", "time_limit": None, "exact_initial": False,
    "reference_temperature": None, "laws": "any", "overall": None, "kinetics": "mass-action",
    "learn_stoichiometry": False, "family": None, "roles": None,
}  # fmt: skip
_LAYOUT = ("time", "run", "species")  # these speak of the earlier files, and not of a copy
_FILE_OPTIONS = ("candidates", "keep", "exclude", "formulas", "overall")


@dataclass(frozen=True, eq=False)
class PlannedRun:
    name: str
    start: np.ndarray  # a point of the `Space`
    times: np.ndarray  # since the start
    cost: float
    purchases: dict[str, float]


def sources(record: Record) -> list[str]:
    """The names of the earlier files; none if the data came as a frame."""
    source = record.data.source
    return [] if source == "data" else re.findall(r"(.+?\.\w+|.+)(?:, |$)", source)


class Inputs(NamedTuple):
    """Paths from the working folder."""

    data: list[str]  # if all are still there
    options: dict[str, str]
    models: list[str]  # of `fit` or `compare`


def find_inputs(record: Record) -> Inputs:
    left = list(record.inputs)

    def find(name: object) -> str:
        path = next((path for path in left if path.name == name and path.is_file()), None)
        if path is None:
            return ""
        left.remove(path)  # the next of this name is another file
        return os.path.relpath(path) if path.drive == Path.cwd().drive else str(path)

    data = [find(name) for name in sources(record)]
    options = {option: path for option in _FILE_OPTIONS if (path := find(record.settings.get(option)))}
    stated = (*sources(record), record.settings.get("initial"), record.settings.get("additions"))
    models = [find(path.name) for path in [*left] if path.name not in stated]
    return Inputs(data if all(data) else [], options, models if all(models) else [])


def needs_copy(record: Record) -> bool:
    """Whether the earlier files are gone, or were read by position, which would misread the sheet beside them."""
    layout = [str(record.settings.get(name)) for name in _LAYOUT] + _stated_conditions(record)
    return (
        not find_inputs(record).data
        or record.settings.get("run") == COLUMNS
        or any(map(str.isdecimal, layout))
    )


def _stated_conditions(record: Record) -> list[str]:
    given = record.settings.get("condition") or []
    return [str(name) for name in (given if isinstance(given, list) else [given])]


def lost_files(record: Record) -> list[str]:
    """The files that the follow-up command names although they are not where it says."""
    settings = {**record.settings, **find_inputs(record).options}
    given = [settings.get(option) for option in _FILE_OPTIONS]
    named = [text for text in given if isinstance(text, str) and text != "table"]
    return [
        text for text in named if not (is_inline(text, "->") or is_inline(text, "=") or os.path.exists(text))
    ]


def run_names(record: Record, wanted: int) -> list[str]:
    taken = {run.name.casefold() for run in record.data.runs} | {Path(path).stem for path in sources(record)}
    return list(islice((name for i in count(1) if (name := f"design{i}") not in taken), wanted))


def _heading(name: str, unit: str | None) -> str:
    """Brackets keep a species such as `t` or `pH` from being read as something else."""
    suffix = f" ({unit})" if unit else ""
    clear = parse_heading(name + suffix) == ("species", name, unit) and not time_rank(name + suffix)
    return (name if clear else f"[{name}]") + suffix


def _origin(record: Record) -> float:
    return record.settings.get("start_time") or 0.0


def sheet_of(space: Space, runs: Sequence[PlannedRun]) -> pd.DataFrame:
    """A run's first row holds its starting values, in the columns that are one species each."""
    record = space.record
    data, origin, direct = record.data, _origin(record), observation(record).direct
    grouping = {p.by for model in record.networks for p in model.network.parameters}
    labels = {name: label for name, label in data.runs[HELD_RUN].labels.items() if name in grouping}
    planned = []
    for run in runs:
        times, setting = origin + np.append(0, run.times), space.values(run.start)
        values = np.full((len(times), len(data.columns)), np.nan)
        for species, (column, coefficient) in direct.items():
            values[0, column] = coefficient * run.start[species]
        conditions = {name: np.full(len(times), setting[name]) for name in data.conditions}
        planned.append(Run(run.name, times, values, conditions=conditions, labels=labels))
    return to_frame(replace(data, runs=tuple(planned)))


def _names_of_earlier(record: Record) -> list[str]:
    """A lone run with no label goes by its file's name once there is a second file."""
    names, files = [run.name for run in record.data.runs], sources(record)
    return (
        [Path(files[0]).stem] if names == ["run1"] and len(files) == 1 and not needs_copy(record) else names
    )


def _additions(space: Space, runs: Sequence[PlannedRun]) -> dict[str, Additions]:
    """By run, on the data's clock."""
    record, origin = space.record, _origin(space.record)
    found = {name: run.additions for name, run in zip(_names_of_earlier(record), record.data.runs)}
    for run in runs:
        made = space.additions(run.start)
        found[run.name] = made and replace(made, time=made.time + origin, until=made.until + origin)
    return {name: each for name, each in found.items() if each}


def additions_table(space: Space, runs: Sequence[PlannedRun]) -> pd.DataFrame | None:
    frames = [frame_of(each).assign(experiment=name) for name, each in _additions(space, runs).items()]
    if not frames:
        return None
    table = pd.concat(frames, ignore_index=True).set_index("experiment").reset_index()
    return table.rename(
        columns={name: _heading(name, space.record.data.unit) for name in space.record.species}
    )


def initial_table(space: Space, runs: Sequence[PlannedRun]) -> pd.DataFrame:
    """What was held before is held again, and what was estimated is `?`."""
    record = space.record
    earlier = np.where(estimated_initial(record), "?", earlier_initial(record).astype(object))
    rows = {run.name: list(values) for run, values in zip(record.data.runs, earlier)}
    rows |= dict(zip(_names_of_earlier(record), map(list, earlier)))
    rows |= {run.name: run.start[: len(record.species)].tolist() for run in runs}
    headings = [_heading(name, record.data.unit) for name in record.species]
    table = pd.DataFrame(
        [[name, *values] for name, values in rows.items()], columns=["experiment", *headings]
    )
    # The next search proposes its own, and a family starts its own at zero.
    added = added_species(record) if record.command == "infer" or record.settings.get("family") else []
    table = table.loc[:, [True, *(name not in added for name in record.species)]]
    volumes = {
        name: a.start_volume for name, a in _additions(space, runs).items() if np.isfinite(a.volume).any()
    }
    return table.assign(**{VOLUME_NAME: table.experiment.map(volumes)}) if volumes else table


def _option(name: str, value: object) -> list[str]:
    flag = f"--{name.replace('_', '-')}"
    if isinstance(value, Mapping):
        value = [f"{quote(key)}={item}" for key, item in value.items()]
    if not isinstance(value, list):
        return [flag] if value is True else [flag, str(value)]
    if name in ("keep", "exclude", "overall"):  # they were given in Python, as lines
        return [flag, f"{name.upper()}_FILE"]
    return [flag, (";" if name == "observe" else ",").join(map(quote if name == "hidden" else str, value))]


def follow_up(
    record: Record,
    sheet: PathLike,
    initial: PathLike,
    out: PathLike,
    copy: PathLike | None = None,
    additions: PathLike | None = None,
) -> str:
    """The command that analyses the filled sheet and the earlier files, or a `copy` of what they held."""
    data, options, models = find_inputs(record)
    settings = {**record.settings, **options}
    words = [
        "crninfer",
        record.command,
        *([str(copy)] if copy else data),
        str(sheet),
        "--initial",
        str(initial),
    ]
    words += ["--additions", str(additions)] if additions else []
    if record.command == "fit":
        words += ["--reactions", models[0] if models else "REACTIONS_FILE"]
    elif record.command == "compare":
        files = models or ["MODEL_FILE"] * (not settings.get("family"))
        words += [word for file in files for word in ("--model", file)]
    for name, usual in _CARRIED.items():
        if (value := settings.get(name)) not in (usual, None, []):
            words += _option(name, value)
    for name in () if copy else _LAYOUT:
        words += [] if settings.get(name) is None else _option(name, settings[name])
    # The sheet heads a condition by its bare name, which the earlier files may not.
    named = [name for name in record.data.conditions if name not in (TEMPERATURE, "pH")]
    for name in dict.fromkeys(named + ([] if copy else _stated_conditions(record))):
        words += ["--condition", quote(name)]
    if (candidates := settings.get("candidates")) is not None:
        words += ["--candidates", candidates if isinstance(candidates, str) else "CANDIDATES_FILE"]
    for note in () if copy else record.data.notes:
        if ignored := re.fullmatch(r"Ignored ['\"](.*)['\"]\.", note):
            words += ["--ignore", quote(ignored[1])]
    return shlex.join([*words, "--out", str(out)])

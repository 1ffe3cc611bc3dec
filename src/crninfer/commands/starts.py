"""`crninfer starts`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from crninfer.commands import common
from crninfer.errors import InputError


def command(
    problem: Annotated[Path, typer.Argument(help="The YAML file of a PEtab problem.")],
    part: Annotated[str, typer.Option(help="Which share of the starts to run, such as 2/8.")],
    out: common.OutFile,
    starts: common.Starts = None,
    seed: common.Seed = 0,
    workers: common.WorkerCount = None,
) -> None:
    """Run a share of a PEtab problem's starts. `fit --ends` merges the shares."""
    from crninfer.files import located
    from crninfer.parallel import team
    from crninfer.petab import read_petab
    from crninfer.reporting.inputs import paths_among
    from crninfer.saving.guard import Output

    if not (match := re.fullmatch(r"(\d+)/(\d+)", part)) or not 1 <= int(match[1]) <= int(match[2]):
        raise InputError(f"--part is a number and how many there are, such as 2/8, not {part!r}.")
    output = Output("the ends of starts", [out], located(paths_among([problem])))
    output.check()
    petab = read_petab(problem)
    from crninfer.petab.starts import DEFAULT_STARTS, Starts

    count, own, parts = starts or DEFAULT_STARTS, int(match[1]), int(match[2])
    with common.progress_bar() as progress, team(workers, progress) as threads:
        ends = Starts(petab, seed).ends(range((own - 1) * count // parts, own * count // parts), threads)
    output.write({out: ends.to_csv(index=False)})
    print(f"Wrote {out}: {len(ends)} of {count} starts.")

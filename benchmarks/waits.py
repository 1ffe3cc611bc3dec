"""What a user waits for at the command line."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from problems import SHARED
from timing import duration, header, row

EXAMPLE = Path(__file__).parents[1] / "examples" / "runs.csv"


def waits(_seed: int) -> None:
    header("At the command line, wall time", "Command", "Time")
    folder = SHARED / "data" / "kinetics"
    with tempfile.TemporaryDirectory() as scratch:

        def seconds(*arguments: object) -> float:
            command, began = (
                [Path(sys.executable).with_name("crninfer"), *map(str, arguments)],
                time.perf_counter(),
            )
            subprocess.run(
                command,
                check=True,
                capture_output=True,
                env=os.environ | {"NUMBA_CACHE_DIR": f"{scratch}/cache"},
            )
            return time.perf_counter() - began

        row(["`--help`", duration(min(seconds("--help") for _ in range(5)))])
        example = "infer", EXAMPLE, "--out", f"{scratch}/out"
        first, *later = (seconds(*example) for _ in range(6))
        row(["`infer` on examples/runs.csv, the first time, with compilation", duration(first)])
        row(["The same again, with its report", duration(min(later))])
        if not folder.is_dir():
            return
        pinene = folder / "pinene.csv", "--initial", "pinene=100,*=0", "--out", f"{scratch}/out"
        for name, options in (("fit", ("--reactions", folder / "pinene.txt")), ("infer", ())):
            row([f"`{name}` on pinene", duration(min(seconds(name, *pinene, *options) for _ in range(4)))])

"""What a user waits for at the command line."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from problems import SHARED
from timing import duration, header, row


def waits(_seed: int) -> None:
    header("At the command line, wall time", "Command", "Time")
    folder = SHARED / "data" / "kinetics"
    with tempfile.TemporaryDirectory() as scratch:

        def seconds(*arguments: object, cache: str = "fit") -> float:
            command, began = (
                [Path(sys.executable).with_name("crninfer"), *map(str, arguments)],
                time.perf_counter(),
            )
            subprocess.run(
                command,
                check=True,
                capture_output=True,
                env=os.environ | {"NUMBA_CACHE_DIR": f"{scratch}/{cache}"},
            )
            return time.perf_counter() - began

        row(["`--help`", duration(min(seconds("--help") for _ in range(5)))])
        if not folder.is_dir():
            return
        pinene = folder / "pinene.csv", "--initial", "pinene=100,*=0", "--out", f"{scratch}/out"
        for name, options in (("fit", ("--reactions", folder / "pinene.txt")), ("infer", ())):
            first, *later = (seconds(name, *pinene, *options, cache=name) for _ in range(4))
            row([f"`{name}` on pinene, the first time, with compilation", duration(first)])
            row([f"`{name}` on pinene, with its report", duration(min(later))])

"""The command line: it registers the commands, and turns failures and Ctrl-C into exit statuses."""

import atexit
import gc
import logging
import os
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from importlib import import_module

import typer

from crninfer.errors import ComputationError, InputError
from crninfer.saving.atomic import finish_saving
from crninfer.version import VERSION

COMMANDS = (
    "infer",
    "fit",
    "compare",
    "starts",
    "simulate",
    "generate",
    "sir",
    "suggest",
    "design",
    "predict",
    "optimise",
)

app = typer.Typer(
    help=f"crninfer {VERSION}: which reactions are happening, how sure that is, and which experiment comes next.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name in COMMANDS:
    app.command(_name)(import_module(f"crninfer.commands.{_name}").command)


def main() -> None:
    logger = logging.getLogger("crninfer")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    gc.set_threshold(1_000_000)  # more objects than the imports make, none of which becomes garbage
    atexit.register(gc.freeze)
    threading.stack_size(32 * 2**20)  # the compiler recurses deeply
    try:
        # Python hears Ctrl-C only in its main thread and never inside a kernel, so that thread just waits.
        ThreadPoolExecutor(1).submit(app).result()
    except (InputError, ComputationError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)
    except KeyboardInterrupt:
        finish_saving()
        os.write(
            2, b"\x1b[?25h" * sys.stderr.isatty() + b"\nInterrupted.\n"
        )  # the progress bar hid the cursor
        os._exit(130)

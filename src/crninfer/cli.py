"""The command line: it registers the commands and turns failures into exit statuses."""

import os
import sys
from importlib import import_module

import typer

from crninfer.errors import ComputationError, InputError

COMMANDS = ("infer", "fit", "simulate", "generate", "sir", "suggest", "design")

app = typer.Typer(
    help="Which reactions are happening, how sure that is, and which experiment to pay for next.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for _name in COMMANDS:
    if os.path.exists(os.path.join(os.path.dirname(__file__), "commands", f"{_name}.py")):  # TEMP
        app.command(_name)(import_module(f"crninfer.commands.{_name}").command)


@app.callback()
def _group() -> None:
    pass


def main() -> None:
    try:
        app()
    except (InputError, ComputationError) as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2 if isinstance(error, InputError) else 1)

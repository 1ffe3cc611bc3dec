"""The one look of every figure, and how users' text enters one.

Figures are made without pyplot, so they need no display and leave no global state behind.
"""

import io
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from crninfer.files import PathLike
from crninfer.saving.atomic import write_file

if TYPE_CHECKING:
    from matplotlib.artist import Artist
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart, less their yellow.
PALETTE = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#3B3B3B")
INK, MUTED, GRID = "#1F2933", "#66717E", "#E4E7EB"
DPI = 130

_SETTINGS: dict[Any, Any] = {
    "font.size": 9,
    "text.color": INK,
    "text.usetex": False,
    "text.parse_math": True,
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "axes.formatter.limits": (-3, 6),
    "grid.color": GRID,
    "xtick.color": MUTED,
    "ytick.color": MUTED,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "legend.frameon": False,
}


def colour(index: int) -> str:
    return PALETTE[index % len(PALETTE)]


def plain(text: object) -> str:
    """A user's text as a label: `$x_1$` is not set as mathematics, and legends keep a name such as `_a`."""
    escaped = str(text).replace("$", r"\$")
    return f"\u200b{escaped}" if escaped.startswith("_") else escaped


@contextmanager
def styled() -> Iterator[None]:
    """Whatever is drawn inside takes the style."""
    from matplotlib import rc_context
    from matplotlib.rcsetup import cycler

    with rc_context(_SETTINGS | {"axes.prop_cycle": cycler(color=PALETTE)}):
        yield


@contextmanager
def figure(
    rows: int = 1, columns: int = 1, size: tuple[float, float] = (6.4, 4.0), **options: Any
) -> Iterator[tuple[Figure, Any]]:
    """`with figure(1, 2) as (fig, axes):` draws in the style. `options` go to `Figure.subplots`."""
    from matplotlib.figure import Figure

    with styled():
        made = Figure(size, dpi=DPI, layout="constrained")
        yield made, made.subplots(rows, columns, **options)


def legend(axes: Axes | Figure, handles: Sequence[Artist], names: Sequence[object], **options: Any) -> None:
    """A legend of users' names."""
    axes.legend(list(handles), [plain(name) for name in names], **options)


def render(made: Figure, suffix: str = "png") -> bytes:
    """The bytes of an image file. A letter that the font lacks is drawn as a box, with no warning."""
    buffer = io.BytesIO()
    with styled(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")
        made.savefig(buffer, format=suffix, dpi=DPI)
    return buffer.getvalue()


def save(made: Figure, path: PathLike) -> None:
    """Write a figure of the workflow atomically, in the format that its suffix names."""
    write_file(path, render(made, Path(path).suffix.lstrip(".") or "png"))

"""An SVG as a PNG at a printer's resolution. resvg does that in less time than matplotlib takes to load."""

import struct
import zlib
from importlib.util import find_spec
from pathlib import Path

from resvg_py import svg_to_bytes

DPI = 300
_SVG_DPI, _INCH = 96, 0.0254
_HEADER = 33  # bytes: the signature, and the chunk that must come first
_UNCOVERED = "\u0900"  # DejaVu Sans has every European alphabet, but few of the scripts from here on


def _chunk(body: bytes) -> bytes:
    """`body` starts with the chunk's type."""
    return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))


def png_of(svg: str) -> bytes:
    """Set in the font that comes with matplotlib, so that it looks the same on every computer."""
    package = find_spec("matplotlib")
    assert package and package.origin
    fonts = Path(package.origin).parent / "mpl-data" / "fonts" / "ttf"
    image = svg_to_bytes(
        svg,
        zoom=DPI / _SVG_DPI,
        font_files=[str(fonts / name) for name in ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf")],
        skip_system_fonts=not any(c >= _UNCOVERED and c.isalpha() for c in set(svg)),
    )
    resolution = struct.pack(">IIB", *[round(DPI / _INCH)] * 2, 1)
    return (
        image[:_HEADER] + _chunk(b"tEXtSoftware\0crninfer") + _chunk(b"pHYs" + resolution) + image[_HEADER:]
    )

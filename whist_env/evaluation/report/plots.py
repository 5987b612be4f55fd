"""The style of every Matplotlib figure, and writing one to a file."""

import base64
import io
import os
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from whist_env._support.files import user_path, write_whole
from whist_env.errors import InvalidInputError
from whist_env.evaluation.report.layout import Plot

STYLE: Any = {
    "font.size": 8.5,
    "text.parse_math": False,  # names come from files
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.solid_capstyle": "butt",  # so that an interval ends where it should
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "svg.fonttype": "none",
    "svg.hashsalt": "whist",
}
# Without a date, one result gives one file.
_FORMATS: dict[str, dict[str, None]] = {".pdf": {"CreationDate": None}, ".png": {}, ".svg": {"Date": None}}
_PHONE_INCHES = 3.7  # a plot this wide keeps the size of its text on a phone


def check_format(path: Path) -> None:
    """Raise unless the file's ending names a format."""
    if path.suffix.lower() not in _FORMATS:
        raise InvalidInputError(f"{path}: a figure's name ends in {', '.join(_FORMATS)}")


@matplotlib.rc_context(STYLE)
def save_figure(figure: Figure, path: str | os.PathLike[str]) -> None:
    """Write a figure to a file, replacing any that is there.

    Args:
        figure: A Matplotlib figure.
        path: A name that ends in `.pdf`, `.png` or `.svg`.
    """
    check_format(file := user_path(path))
    suffix, data = file.suffix.lower(), io.BytesIO()
    figure.savefig(data, format=suffix[1:], dpi=300, metadata=_FORMATS[suffix], bbox_inches="tight")
    write_whole(file, data.getvalue())


@matplotlib.rc_context(STYLE)
def image_source(plot: Plot) -> str:
    """The plot as an SVG image in a data URL."""
    figure, data = Figure((_PHONE_INCHES, plot.inches), layout="constrained"), io.BytesIO()
    plot.draw(figure.subplots())
    figure.savefig(data, format="svg", metadata=_FORMATS[".svg"], transparent=True)
    return f"data:image/svg+xml;base64,{base64.b64encode(data.getvalue()).decode()}"

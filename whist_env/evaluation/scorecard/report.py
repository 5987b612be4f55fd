"""The HTML report. The templates escape every value, and the page may load nothing and run nothing."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from whist_env.evaluation import figures
from whist_env.evaluation.players import OPEN_MARK
from whist_env.evaluation.scorecard.axes import Axis, tick_text
from whist_env.evaluation.scorecard.model import ANCHOR, POSITIONS, Scorecard


def report_html(card: Scorecard) -> str:
    """One page, with its styles and plots inside it."""
    templates = Environment(
        loader=PackageLoader("whist_env.evaluation.scorecard"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(
        signed=lambda value: _typeset(format(value, figures.SIGNED)),
        plain=lambda value: format(value, figures.PLAIN),
        span=lambda interval, style=figures.SIGNED: _typeset(figures.span(interval, style)),
        tick=lambda value: _typeset(tick_text(value)),
        duration=figures.duration,
        counted=figures.counted,
    )
    templates.globals.update(
        axis=Axis.covering, PLAIN=figures.PLAIN, ANCHOR=ANCHOR, POSITIONS=POSITIONS, OPEN_MARK=OPEN_MARK
    )
    return templates.get_template("report.html").render(card=card)


def _typeset(figure: str) -> str:
    return figure.replace("-", "\N{MINUS SIGN}")

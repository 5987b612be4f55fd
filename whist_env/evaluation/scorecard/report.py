"""The HTML report. The templates escape every value, and the page may load nothing and run nothing."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from whist_env.evaluation import figures
from whist_env.evaluation.figures import PERCENT, PLAIN, SIGNED, typeset
from whist_env.evaluation.players import OPEN_MARK
from whist_env.evaluation.scorecard.axes import Axis, tick_text
from whist_env.evaluation.scorecard.model import ANCHOR, POSITIONS, Scorecard
from whist_env.evaluation.scorecard.timing import BATCH

# The opponents and partners, for a reader who has only the page.
ABOUT = {
    "random": "any legal card",
    "heuristic-v1": "the classical rules of play",
    "novice-v1": "a self-play network, barely trained",
    "club-v1": "a self-play network, partly trained",
    "champion-v2": "a self-play network, fully trained",
    "pimc:20": "solves 20 guesses at the deal",
    "oracle": "solves the true deal",
    "partner-classical-v1": "classical leads, high-low from two",
    "partner-shy-v1": "short suits, and no trump leads",
    "partner-beginner-v1": "high cards, and no counting",
    "partner-suits-a-v1": "a small self-play network",
    "partner-reversed-v1": "every signal the other way round",
    "partner-cashing-v1": "takes its winners at once",
    "partner-suits-b-v1": "a narrower, deeper self-play network",
    "partner-transformer-v1": "a self-play transformer",
}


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
        figure=lambda value, style=SIGNED: typeset(format(value, style)),
        span=lambda interval, style=SIGNED: typeset(figures.span(interval, style)),
        tick=lambda value, style=SIGNED: f"{value:.0%}" if style == PERCENT else typeset(tick_text(value)),
        duration=figures.duration,
        counted=figures.counted,
    )
    templates.globals.update(
        axis=Axis.covering,
        ABOUT=ABOUT,
        ANCHOR=ANCHOR,
        BATCH=BATCH,
        OPEN_MARK=OPEN_MARK,
        PERCENT=PERCENT,
        PLAIN=PLAIN,
        POSITIONS=POSITIONS,
        SIGNED=SIGNED,
    )
    return templates.get_template("report.html").render(card=card)

"""Figures as text, the same in the terminal and in the report."""

from whist_env.evaluation.intervals import Interval

SIGNED, PLAIN, PERCENT = "+z.3f", "z.2f", ".1%"


def span(interval: Interval, style: str = SIGNED) -> str:
    """`+0.120 to +0.180`."""
    return f"{interval[0]:{style}} to {interval[1]:{style}}"


def margin(value: float, interval: Interval) -> float:
    """The longer reach of an interval, to write after ±."""
    return max(value - interval[0], interval[1] - value)


def typeset(figure: str) -> str:
    """With a true minus sign."""
    return figure.replace("-", "\N{MINUS SIGN}")


def duration(seconds: float) -> str:
    """Three figures or so, in the unit that suits."""
    units = ((1.0, "s"), (1e-3, "ms"), (1e-6, "µs"))
    size, unit = next((pair for pair in units if seconds >= pair[0]), units[-1])
    amount = seconds / size
    return f"{amount:.{0 if amount >= 100 else 1 if amount >= 10 else 2}f} {unit}"


def counted(number: int, noun: str) -> str:
    """`1 deal`, `1,000 deals`."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"

"""How a batch of tables shows itself at a prompt and in a notebook."""

from dataclasses import asdict
from html import escape

from whist_env.cards import SEAT_NAMES, TRUMPS, card_name, hand_text
from whist_env.engine.record import Records, Table, in_play
from whist_env.rules import Rules

_SHOWN = 5  # tables in a notebook
_COLUMNS = ("table", *SEAT_NAMES, "trump", "current trick", "on play", "tricks NS-EW", "score NS-EW")


def one_line(kind: str, size: int, rules: Rules) -> str:
    """The class, the number of tables, and the rules that differ from the defaults."""
    changed = (
        f", {name}={value!r}" for name, value in asdict(rules).items() if value != getattr(Rules, name)
    )
    return f"{kind}({size}{''.join(changed)})"


def html_table(title: str, tables: Records) -> str:
    """The first few tables, one to a row, with all four hands."""
    rows = [_row("th", _COLUMNS), *(_row("td", _cells(*each)) for each in enumerate(tables[:_SHOWN]))]
    more = f" The first {_SHOWN} tables are shown." if len(tables) > _SHOWN else ""
    caption = f"{escape(title)}. Hands list spades, hearts, diamonds and clubs.{more}"
    return f"<table><caption>{caption}</caption>{''.join(rows)}</table>"


def _cells(row: int, table: Table) -> tuple[str, ...]:
    ply = int(table["ply"])
    return (
        str(row),
        *map(hand_text, table["hands"].tolist()),
        TRUMPS[table["trump"]],
        " ".join(map(card_name, table["plays"][ply & ~3 : ply].tolist())),
        SEAT_NAMES[table["turn"]] if in_play(table) else "",
        *("{}-{}".format(*table[name]) for name in ("tricks", "score")),
    )


def _row(tag: str, cells: tuple[str, ...]) -> str:
    return "<tr>" + "".join(f"<{tag}>{cell}</{tag}>" for cell in cells) + "</tr>"

"""How `Tables` and `TorchTables` show themselves at a prompt and in a notebook."""

from dataclasses import asdict
from html import escape
from typing import Any

from whist_env.cards import NO_TRUMP, NUM_RANKS, SEAT_NAMES, Bitboard, bitboard, card_name, hand_text
from whist_env.rules import Rules

_SHOWN = 3  # tables in a notebook
_SIGNS = ("♣", '<span style="color:#d33">♦</span>', '<span style="color:#d33">♥</span>', "♠")
_GRID = (
    "display:inline-grid;grid-template-columns:repeat(3,8.5em);gap:.4em;margin:.3em;padding:.7em;"
    "border:1px solid #888;border-radius:.6em;font-family:monospace;line-height:1.2;vertical-align:top"
)


def one_line(tables: Any) -> str:
    """The class, the number of tables, and the rules that differ from the defaults."""
    rules = asdict(tables.rules)
    changed = (f", {name}={value!r}" for name, value in rules.items() if value != getattr(Rules, name))
    return f"{type(tables).__name__}({len(tables)}{''.join(changed)})"


def diagrams(tables: Any) -> str:
    """HTML for the first few tables, each with its four hands around the current trick."""
    shown = "".join(_diagram(tables, row) for row in range(min(len(tables), _SHOWN)))
    return f"<p><code>{escape(repr(tables))}</code></p>{shown}"


def _diagram(tables: Any, row: int) -> str:
    deal, plays = tables.deal(row), tables.plays(row)
    turn = None if tables.done[row] else int(tables.turn[row])
    north, east, south, west = (
        f"<b>{name}</b>{' to play' * (seat == turn)}<br>{_suits(hand & ~bitboard(plays))}"
        for seat, (name, hand) in enumerate(zip(SEAT_NAMES, deal.hands, strict=True))
    )
    title = f"Table {row}<br>" + ("No trump" if deal.trump == NO_TRUMP else f"Trump {_SIGNS[deal.trump]}")
    counts = "NS-EW<br>Tricks {}-{}<br>Score {}-{}".format(*tables.tricks[row], *tables.score[row])
    trick = " ".join(_SIGNS[card // NUM_RANKS] + card_name(card)[1] for card in plays[len(plays) & ~3 :])
    cells = (title, north, counts, west, f"<br><br>{trick}", east, "", south, "")
    return f'<div style="{_GRID}">' + "".join(f"<div>{cell}</div>" for cell in cells) + "</div>"


def _suits(hand: Bitboard) -> str:
    suits = zip(reversed(_SIGNS), hand_text(hand).split("."), strict=True)
    return "<br>".join(f"{sign} {ranks or '-'}" for sign, ranks in suits)

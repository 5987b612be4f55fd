"""A table as text."""

from whist_env.cards import NO_CARD, SEAT_NAMES, SUIT_NAMES, Seat, card_name, hand_text
from whist_env.engine.record import Table, in_play


def table_text(table: Table, seat: Seat | None = None) -> str:
    """One of the engine's tables, as `seat` sees it, or with all hands open."""
    ply = int(table["ply"])
    trump = (*SUIT_NAMES, "none")[table["trump"]]
    shown = "" if table["turn_up"] == NO_CARD else f" (turn-up {card_name(table['turn_up'])})"
    lines = [
        f"Dealer {SEAT_NAMES[table['dealer']]}, trump {trump}{shown}",
        ", ".join(f"{name} NS {table[name][0]} EW {table[name][1]}" for name in ("tricks", "score", "games")),
        *(_seat_line(table, other, seat in (None, other)) for other in range(4)),
    ]
    lead = ply - ply % 4
    if lead:
        lines.append(f"Last trick: {_cards_played(table, lead - 4, lead)}")
    if in_play(table):
        lines.append(f"Trick {ply // 4 + 1}: {_cards_played(table, lead, ply)}".rstrip())
    return "\n".join(lines)


def _seat_line(table: Table, seat: Seat, is_open: bool) -> str:
    hand = int(table["hands"][seat])
    suits = zip("SHDC", hand_text(hand).split("."), strict=True)
    cards = (
        "  ".join(f"{suit} {ranks or '-'}" for suit, ranks in suits)
        if is_open
        else f"{hand.bit_count()} cards"
    )
    marker = ">" if seat == table["turn"] and in_play(table) else " "
    return f"{marker} {SEAT_NAMES[seat]:<5}  {cards}"


def _cards_played(table: Table, start: int, stop: int) -> str:
    return ", ".join(
        f"{SEAT_NAMES[table['players'][ply]]} {card_name(table['plays'][ply])}" for ply in range(start, stop)
    )

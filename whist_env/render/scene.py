"""What an onlooker sees of a table, and the same as text. Pictures, the browser and the terminal use it."""

from dataclasses import dataclass

from whist_env.cards import (
    NO_CARD,
    NO_TRUMP,
    SEAT_NAMES,
    SUIT_NAMES,
    SUITS,
    Bitboard,
    Seat,
    card_name,
    cards_in,
)
from whist_env.engine.record import Table, in_play

SUIT_ORDER = "SHCD"  # black and red by turns


@dataclass(frozen=True)
class Trick:
    """Cards from the lead onwards. `winner` is `None` until there are four."""

    leader: Seat
    cards: tuple[str, ...]
    winner: Seat | None

    def __str__(self) -> str:
        return ", ".join(f"{SEAT_NAMES[seat]} {card}" for seat, card in self.plays())

    def plays(self) -> list[tuple[Seat, str]]:
        """Each card with its seat."""
        return [((self.leader + place) % 4, card) for place, card in enumerate(self.cards)]


@dataclass(frozen=True)
class Scene:
    """Cards are names such as `HK`. Pairs are North-South, then East-West."""

    hands: tuple[tuple[str, ...] | None, ...]  # None for a hand that is face down
    counts: tuple[int, ...]
    turn: Seat | None  # None once the deal is over
    dealer: Seat
    trump: str | None
    turn_up: str | None
    trick: Trick  # the latest one, which lies there until the next lead
    previous: Trick | None
    tricks: tuple[int, int]
    score: tuple[int, int]
    games: tuple[int, int] | None  # None where no rubber is played
    points_to_win: int | None  # None for a deal that is played on its own

    @classmethod
    def of(cls, table: Table, seat: Seat | None = None, short: bool = False) -> "Scene":
        """One of the engine's tables, as `seat` sees it, or with all hands open.

        With `short`, it leaves out what `recall="last_trick"` has forgotten.
        """
        ply, hands = int(table["ply"]), table["hands"].tolist()
        lead = max(ply - 1, 0) // 4 * 4
        # Under short recall, a finished trick in the middle is the one last trick that may be seen.
        shows_previous = lead > 0 and not (short and ply % 4 == 0)
        shows_turn_up = table["turn_up"] != NO_CARD and not (short and ply >= 4)
        return cls(
            hands=tuple(sorted_names(hands[other]) if seat in (None, other) else None for other in range(4)),
            counts=tuple(hand.bit_count() for hand in hands),
            turn=int(table["turn"]) if in_play(table) else None,
            dealer=int(table["dealer"]),
            trump=None if table["trump"] == NO_TRUMP else SUITS[table["trump"]],
            turn_up=card_name(table["turn_up"]) if shows_turn_up else None,
            trick=_trick(table, lead),
            previous=_trick(table, lead - 4) if shows_previous else None,
            tricks=tuple(table["tricks"].tolist()),
            score=tuple(table["score"].tolist()),
            games=tuple(table["games"].tolist()),
            points_to_win=int(table["points_to_win"]),
        )


def sorted_names(cards: Bitboard) -> tuple[str, ...]:
    """Cards as a player holds them: by suit, high cards first."""
    names = map(card_name, reversed(cards_in(cards)))
    return tuple(sorted(names, key=lambda name: SUIT_ORDER.index(name[0])))


def _trick(table: Table, lead: int) -> Trick:
    ply = int(table["ply"])
    players = [*table["players"][:ply].tolist(), int(table["turn"])]  # a trick's winner is next to play
    cards = tuple(map(card_name, table["plays"][lead : min(lead + 4, ply)].tolist()))
    return Trick(players[lead], cards, players[lead + 4] if len(cards) == 4 else None)


def table_text(table: Table, seat: Seat | None = None, short: bool = False) -> str:
    """The scene of one of the engine's tables, as text. The arguments are those of `Scene.of`."""
    scene, ply = Scene.of(table, seat, short), int(table["ply"])
    trump = (*SUIT_NAMES, "none")[table["trump"]]
    shown = f" (turn-up {scene.turn_up})" if scene.turn_up else ""
    lines = [
        f"Dealer {SEAT_NAMES[scene.dealer]}, trump {trump}{shown}",
        ", ".join(f"{name} NS {table[name][0]} EW {table[name][1]}" for name in ("tricks", "score", "games")),
    ]
    for other, hand in enumerate(scene.hands):
        cards = f"{scene.counts[other]} cards" if hand is None else _hand_line(hand)
        lines.append(f"{'>' if other == scene.turn else ' '} {SEAT_NAMES[other]:<5}  {cards}")
    lead = ply - ply % 4
    if lead:
        lines.append(f"Last trick: {_trick(table, lead - 4)}")
    if in_play(table):
        lines.append(f"Trick {ply // 4 + 1}: {_trick(table, lead)}".rstrip())
    return "\n".join(lines)


def _hand_line(hand: tuple[str, ...]) -> str:
    ranks = {suit: "".join(card[1] for card in hand if card[0] == suit) for suit in "SHDC"}
    return "  ".join(f"{suit} {held or '-'}" for suit, held in ranks.items())

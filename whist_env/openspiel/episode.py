"""One episode with chance spelt out as moves: the first dealer, then each deal's cards, one at a time."""

import copy
from collections.abc import Sequence
from typing import Any

import numpy as np

from whist_env.agents.sampling import sample_deals
from whist_env.cards import (
    CARD_NAMES,
    NO_CARD,
    NUM_CARDS,
    SEATS,
    TRUMPS,
    Bitboard,
    Card,
    Seat,
    cards_in,
    pack_cards,
)
from whist_env.engine.batch import FINISHED, REFUSED, legal_masks, step_one, view_tables
from whist_env.engine.bits import Key, random_card
from whist_env.engine.game import cards_left, deal_pack, legal_cards, step
from whist_env.engine.jit import kernel
from whist_env.engine.record import TABLE, Ints, Records, Table
from whist_env.errors import InvalidInputError
from whist_env.rules import MAX_POINTS, TURN_UP

CHANCE, TERMINAL = -1, -4  # OpenSpiel's numbers for them
DEALER = NUM_CARDS  # chance's move `DEALER + seat` picks the first dealer

# A higher first move, which chance never makes by itself, also sets how the first deal starts.
_SET_UP = DEALER + 4
_SET_UP_AXES = (TURN_UP + 1, MAX_POINTS, MAX_POINTS, 2, 2, 4)  # trump, each side's points and games, dealer
SET_UP_MOVES = range(_SET_UP, _SET_UP + int(np.prod(_SET_UP_AXES)))


class Episode:
    """The engine plays and scores, but its shuffles give way to the cards that chance deals.

    `opening`, TABLE[1], has the rules and the first deal's kind of trump.
    """

    def __init__(self, opening: Records, rotation: Ints) -> None:
        self.opening, self.rotation = opening, rotation
        self.records = opening.copy()
        self.cards = cards_in(pack_cards(opening["ranks"].item()))
        self.player = CHANCE
        self.total = 0.0  # what North-South have earned
        # Tuples, so that a copy can share them.
        self.moves: tuple[int, ...] = ()  # what took effect, where OpenSpiel's history has what was tried
        self.pack: tuple[Card, ...] = ()  # this deal's cards in the order dealt
        self.plays: tuple[Card, ...] = ()
        self.public = ""  # what everyone has seen of this deal
        self.earlier: tuple[str, ...] = ()  # the same for each finished deal

    def __deepcopy__(self, memo: Any) -> "Episode":
        twin = object.__new__(Episode)
        twin.__dict__.update(self.__dict__, records=self.records.copy())
        return twin

    def __setstate__(self, state: dict[str, Any]) -> None:
        # Unpickled arrays may be read-only, and Numba dispatches faster on the original dtype object.
        tables = {name: state[name].astype(TABLE) for name in ("opening", "records")}
        self.__dict__.update(state, **tables, rotation=copy.copy(state["rotation"]))

    @property
    def dealer(self) -> Seat:
        """Who deals now, once chance has picked the first dealer."""
        return (self.moves[0] - DEALER + len(self.earlier)) % 4

    def chance_moves(self) -> list[int]:
        """What chance may do now, each as likely as the next."""
        if not self.moves:
            return list(range(DEALER, DEALER + 4))
        return [card for card in self.cards if card not in self.pack]

    def legal_cards(self) -> list[Card]:
        """What the seat on play may play."""
        return list(legal_masks(self.records)[0].nonzero()[0].tolist())

    def deal(self, move: int) -> None:
        """Make chance's move."""
        if self.moves and move in self.cards and move not in self.pack:
            self.pack += (move,)
        elif not self.moves and int(move) in SET_UP_MOVES:
            self._set_up(move)
        elif self.moves or not DEALER <= move < DEALER + 4:
            raise InvalidInputError(f"{move} is not among chance_outcomes()")
        self.moves += (move,)
        if len(self.pack) == len(self.cards):
            self._begin_play()

    def _set_up(self, move: int) -> None:
        table = self.records[0]
        trump, *totals, _ = np.unravel_index(move - _SET_UP, _SET_UP_AXES)
        if max(totals[:2]) >= table["points_to_win"]:
            raise InvalidInputError(f"{move} sets a score that has already won this game")
        table["score"], table["games"] = totals[:2], totals[2:]
        table["trump"], table["turn_up"] = (0, 0) if trump == TURN_UP else (trump, NO_CARD)

    def _begin_play(self) -> None:
        table, dealer = self.records[0], self.dealer
        deal_pack(table, dealer, np.array(self.pack, np.int64))
        trump, turn_up = int(table["trump"]), int(table["turn_up"])
        self.player = int(table["turn"])
        shown = "" if turn_up == NO_CARD else f", turn-up {CARD_NAMES[turn_up]}"
        score, games = ("-".join(map(str, table[name].tolist())) for name in ("score", "games"))
        self.public = (
            f"Score {score}, games {games}, dealer {SEATS[dealer]}, trump {TRUMPS[trump]}{shown}. Play:"
        )

    def play(self, card: Card) -> bool:
        """Play a card if it is legal, and say whether it was."""
        status, turn, reward = step_one(self.records, card, self.rotation, False)
        if status != REFUSED:
            self._record(card, status, turn, reward)
        return status != REFUSED

    def play_illegal(self, card: Card) -> None:
        """Let the engine replace an illegal card, or ask for another."""
        ply, legal = len(self.plays), self.legal_cards()
        status, turn, reward = step_one(self.records, card, self.rotation, True)
        table = self.records[0]
        if table["ply"] != ply:  # a deal's last card is forced, and may be wiped by the next deal
            is_last = ply == len(self.cards) - 1
            self._record(legal[0] if is_last else int(table["plays"][ply]), status, turn, reward)

    def _record(self, card: Card, status: int, turn: Seat, reward: float) -> None:
        self.moves += (card,)
        self.plays += (card,)
        self.public += f" {SEATS[self.player]}:{CARD_NAMES[card]}"
        self.total += reward
        self.player = TERMINAL if status == FINISHED else turn
        if len(self.plays) == len(self.cards) and status != FINISHED:
            self.earlier += (self.public,)
            self.player, self.pack, self.plays, self.public = CHANCE, (), (), ""

    def view(self, seat: Seat) -> Records:
        """What a seat knows of the deal in play, TABLE[1]."""
        views = np.zeros(1, TABLE)
        view_tables(self.records, np.zeros(1, np.int64), np.array([seat]), views)
        return views

    def resampled_moves(self, seat: Seat, rng: np.random.Generator) -> Sequence[int]:
        """The moves of an episode that `seat` cannot tell from this one, with uniform hidden cards."""
        before = self.moves[: len(self.moves) - len(self.pack) - len(self.plays)]
        if self.player == CHANCE:  # nobody looks at a card until all are dealt
            return [*before, *rng.permutation(self.cards)[: len(self.pack)].tolist()]
        if self.player == TERMINAL:
            return self.moves
        return [*before, *pack_of(sample_deals(self.view(seat)[0], 1, rng)[0], rng), *self.plays]


def first_move(table: Table, opening: Table) -> int:
    """The move that gives `opening` a table's dealer, kind of trump, score and games."""
    start, usual = (
        [each["trump"] if each["turn_up"] == NO_CARD else TURN_UP, *each["score"], *each["games"]]
        for each in (table, opening)
    )
    if start == usual:
        return DEALER + int(table["dealer"])
    return _SET_UP + int(np.ravel_multi_index((*start, table["dealer"]), _SET_UP_AXES))


def pack_of(table: Any, rng: np.random.Generator) -> list[Card]:
    """A random order of dealing that gives a table's hands and turn-up. Seats may be relative."""
    hands: list[Bitboard] = (table["hands"] | table["played"]).tolist()
    dealer, turn_up = int(table["dealer"]), int(table["turn_up"])
    piles = rng.permuted([cards_in(hands[(dealer + 1 + place) % 4]) for place in range(4)], axis=1)
    pack: list[Card] = piles.T.ravel().tolist()
    if turn_up != NO_CARD:
        pack[pack.index(turn_up)], pack[-1] = pack[-1], turn_up
    return pack


@kernel
def roll_out(tables: Records, rotation: Ints, key: Key) -> int:
    """Finish TABLE[1] with uniform legal cards. Returns what they earn North-South."""
    table, earned = tables[0], 0
    while cards_left(table):
        earned += step(table, random_card(key, table.ply, legal_cards(table)), rotation)
    return earned

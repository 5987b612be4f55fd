"""Dealing, play and scoring, as pure functions of an `ArrayTable`.

Every array may have leading axes: torch passes `[n]`, and JAX none, under `vmap`. Shapes below leave them
out. Python branches on the rules alone, never on a value. Every change of dtype is explicit, so that the code
runs under JAX's strict dtype promotion.
"""

from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from whist_env.arrays.chance import Array, Word, add, below, derive, word
from whist_env.cards import NO_CARD, NUM_CARDS, NUM_RANKS, bitboard, pack_cards
from whist_env.engine.bits import Key
from whist_env.engine.game import DEALER_DRAW, PLAY_OUT_DRAW, RUBBER_BONUS, SHORT_WHIST, TURN_UP_DRAW
from whist_env.engine.record import TABLE, UNSET, Records, Table
from whist_env.errors import InvalidDealError
from whist_env.rules import HONOUR_RANKS, MAX_RETRIES, TURN_UP, Rules

JACK = NUM_RANKS - HONOUR_RANKS  # the lowest honour
NO_SEAT, ABSENT = 4, -1  # the holder and the order of a card that the pack lacks


class ArrayTable(NamedTuple):
    """A position. Fields are int8 unless marked, and mean what they do in the engine's record."""

    holders: Array  # [52]: the seat that was dealt each card, or NO_SEAT
    order: Array  # [52]: each played card's place in the deal, from 1; 0 while it is held; or ABSENT
    voids: Array  # int32: bit `4 * seat + suit` is set once the seat has failed to follow the suit
    ply: Array  # it rests at the deal's length only when the episode is over
    turn: Array
    dealer: Array
    trump: Array
    turn_up: Array
    led: Array
    best: Array
    winner: Array
    tricks: Array  # [2]: pairs are North-South, then East-West
    score: Array  # [2]
    games: Array  # [2]
    points: Array  # [2]
    game_values: Array  # [2]
    rubber_value: Array
    retries: Array
    illegal_moves: Array  # int32
    key: Array  # int32[2]: the halves of a Word
    deal_number: Array  # int32[2], likewise
    rotation_place: Array  # int32: the deal's number modulo the length of the trump rotation


class FirstDeal(NamedTuple):
    """What is fixed about a first deal, in int8. A field that is UNSET is left to chance."""

    holders: Array  # [52]
    dealer: Array
    trump: Array
    turn_up: Array
    score: Array  # [2]

    @classmethod
    def from_records(cls, setups: Records) -> "FirstDeal":
        """NumPy arrays with a leading axis, from the engine's checked SETUP records."""
        if setups["ply"].any():
            raise InvalidDealError(
                "the reset option 'plays' is not supported by TorchTables or in JAX. "
                "Step through those cards, or use whist_env.Tables"
            )
        held = setups["hands"][..., None] >> np.arange(NUM_CARDS) & 1
        holders = np.where(held.any(1), held.argmax(1), UNSET).astype(np.int8)
        return cls(holders, *(setups[name].copy() for name in cls._fields[1:]))


class ArrayGame:
    """Whist under `rules`, on the arrays of `xp`: `torch` or `jax.numpy`.

    Its constants go to `device` once, here, so that a step copies nothing from the host.
    """

    def __init__(self, xp: ModuleType, rules: Rules, device: Any = None) -> None:
        self.xp, self.rules, self.device = xp, rules, device
        self.rotation = self.array(rules.trump_rotation())
        self.cards, self.sides = self.array(range(NUM_CARDS)), self.array(range(2))
        self._suits, self._ranks = self.cards // NUM_RANKS, self.cards % NUM_RANKS
        self._signs = self.array([1, -1, 1, -1])
        self._up_to = self.array(np.tri(NUM_CARDS).T, xp.float32)  # a running sum, quicker than XLA's cumsum
        self._length = length = rules.deal_length
        self._draws = self.array([*range(length), DEALER_DRAW, TURN_UP_DRAW], xp.int32)
        self._bounds = self.array([*range(1, length + 1), 4, rules.ranks], xp.int32)
        self._places = self.array(range(length))  # in the pack, before it is shuffled
        in_pack = pack_cards(rules.ranks) >> np.arange(NUM_CARDS) & 1
        self._place_of_card = self.array((in_pack.cumsum() - 1).clip(0), xp.int32)
        self._unplayed = self.array(np.where(in_pack, 0, ABSENT))

    def array(self, values: Any, dtype: Any = None) -> Array:
        """`values` on the game's device, by default as int8."""
        values = list(values) if isinstance(values, range) else values
        return self.xp.asarray(values, dtype=dtype or self.xp.int8, device=self.device)

    def split(self, numbers: Array) -> Word:
        """Signed integers of 32 or 64 bits as a `Word`."""
        return Word(*(self.array(half, self.xp.int32) for half in (numbers >> 16 >> 16, numbers)))

    def keys(self, key: Key, table_numbers: Array) -> Array:
        """The key, int32[2], that the engine gives each table number, from the key of a seed."""
        return self.xp.stack(derive(word(int(key)), self.split(table_numbers)), -1)

    def undealt(self, key: Array) -> ArrayTable:
        """A table that `reset` will give the first deal of `key`, int32[2]."""

        def filled(*shape: int, value: int = 0, dtype: Any = self.xp.int8) -> Array:
            return self.xp.full((*key.shape[:-1], *shape), value, dtype=dtype, device=self.device)

        return ArrayTable(
            **{name: filled(NUM_CARDS) for name in ("holders", "order")},
            **{name: filled() for name in ("ply", "turn", "dealer", "trump", "turn_up", "led", "best")},
            **{name: filled() for name in ("winner", "rubber_value", "retries")},
            **{name: filled(2) for name in ("tricks", "score", "games", "points", "game_values")},
            **{name: filled(dtype=self.xp.int32) for name in ("voids", "illegal_moves")},
            key=key,
            deal_number=filled(2, value=-1, dtype=self.xp.int32),
            rotation_place=filled(value=-1, dtype=self.xp.int32),
        )

    def reset(self, table: ArrayTable, setup: FirstDeal | None = None) -> ArrayTable:
        """Start an episode with the table's next deal, changed to agree with `setup`."""
        always = self.xp.ones_like(table.ply, dtype=self.xp.bool)
        table = self._deal(table, always, always, setup)
        return table if setup is None else table._replace(score=setup.score)

    def legal_cards(self, table: ArrayTable) -> Array:
        """bool[52]: the suit led if the seat on play has any, otherwise its whole hand."""
        hand = (table.holders == table.turn[..., None]) & (table.order == 0)
        following = hand & (self._suits == self.xp.where(table.ply & 3 > 0, table.led, -1)[..., None])
        return following | hand & ~following.any(-1)[..., None]

    def refuses(self, table: ArrayTable, card: Array) -> Array:
        """Whether an unfinished table would take the card back."""
        legal = (self.legal_cards(table) & (self.cards == self._narrow(card)[..., None])).any(-1)
        return ~legal & (table.ply < self._length)

    def step(
        self, table: ArrayTable, card: Array, autoreset: bool, can_end: bool = True
    ) -> tuple[ArrayTable, Array, Array]:
        """Take a card, of any signed type. Returns the table, rewards, float32[4], and the episode's end.

        A number that is no card counts as an illegal one. Without `can_end`, scoring and shuffling are
        left out, and a table that has come to its deal's last card waits.
        """
        xp, rules = self.xp, self.rules
        finished = table.ply == self._length
        active = ~finished if can_end else table.ply < self._length - 1
        table, card, plays = self._replace_illegal(table, card, active)
        tricks_before = table.tricks
        table = self._play(table, card, plays)
        paid = table.tricks - tricks_before if rules.reward == "tricks" else xp.zeros_like(table.tricks)
        if can_end:
            deal_over = plays & (table.ply == self._length)
            table, winners = self._settle(table, deal_over)
            # A deal may be tied, and then it ends with no winner.
            finished = finished | (deal_over if rules.episode == "deal" else winners.any(-1))
            if rules.reward != "tricks":
                points = xp.where(deal_over[..., None], table.points, 0)
                paid = points if rules.reward == "points" else self.array(winners)
            if autoreset:
                table = self._deal_on(table, deal_over | finished, finished)
            elif rules.episode != "deal":
                table = self._deal_on(table, deal_over & ~finished, xp.zeros_like(finished))
        return table, self.array(_margin(paid)[..., None] * self._signs, xp.float32), finished

    def play_out(self, table: ArrayTable) -> ArrayTable:
        """Finish the deal with the engine's uniformly random cards, and leave it unscored."""
        number = Word(0, self.xp.full_like(table.voids, PLAY_OUT_DRAW))
        key = derive(derive(_word(table.key), _word(table.deal_number)), number)
        for _ in range(self._length):
            legal = self.legal_cards(table)
            ply, count = (self.array(values, self.xp.int32) for values in (table.ply, legal.sum(-1)))
            table = self._play(table, self._nth(legal, below(key, ply, count)), table.ply < self._length)
        return table

    def _narrow(self, card: Array) -> Array:
        """A card of any signed type as int8. A number that is no card stays one."""
        return self.array(card.clip(-1, NUM_CARDS))

    def _replace_illegal(
        self, table: ArrayTable, card: Array, active: Array
    ) -> tuple[ArrayTable, Array, Array]:
        """Count an illegal card. Returns the table, the card to play, and whether to play it."""
        xp = self.xp
        # One search finds the card if it is legal, or else the legal card of lowest rank, then lowest suit.
        card = self._narrow(card)
        preference = xp.where(self.cards == card[..., None], -1, 4 * self._ranks + self._suits)
        first = xp.amin(xp.where(self.legal_cards(table), preference, NUM_CARDS), -1)
        illegal = active & (first >= 0)
        table = table._replace(illegal_moves=table.illegal_moves + self.array(illegal, xp.int32))
        plays = active
        if self.rules.illegal_move == "retry":
            plays = active & ~(illegal & (table.retries < MAX_RETRIES - 1))
            table = table._replace(retries=xp.where(plays, 0, table.retries + self.array(illegal)))
        return table, xp.where(illegal, NUM_RANKS * (first & 3) + (first >> 2), card), plays

    def _play(self, table: ArrayTable, card: Array, plays: Array) -> ArrayTable:
        """Play a legal card for the seat on play, where `plays` is true."""
        xp, seat, suit = self.xp, table.turn, card // NUM_RANKS
        leads, ends_trick = plays & (table.ply & 3 == 0), plays & (table.ply & 3 == 3)
        beats = xp.where(suit == table.best // NUM_RANKS, card > table.best, suit == table.trump)
        wins = leads | plays & beats
        led, winner = xp.where(leads, suit, table.led), xp.where(wins, seat, table.winner)
        count = self.array(plays)
        ply = table.ply + count
        new_void = self.array(plays & (suit != led), xp.int32) << self.array(4 * seat + led, xp.int32)
        played = self.cards == xp.where(plays, card, NO_CARD)[..., None]
        return table._replace(
            order=xp.where(played, ply[..., None], table.order),
            voids=table.voids | new_void,
            ply=ply,
            turn=xp.where(ends_trick, winner, seat + count & 3),
            led=led,
            best=xp.where(wins, card, table.best),
            winner=winner,
            tricks=table.tricks + self.array(ends_trick[..., None] & (self.sides == winner[..., None] & 1)),
        )

    def _settle(self, table: ArrayTable, deal_over: Array) -> tuple[ArrayTable, Array]:
        """Score a deal that is over. Returns the table, and which side has just won the episode, bool[2]."""
        xp, target, book = self.xp, self.rules.points_to_win, self.rules.ranks // 2
        points = (table.tricks - book).clip(0)
        if self.rules.honours:
            out_by_tricks = (table.score + points >= target).any(-1)[..., None]
            barred = out_by_tricks | (table.score == target - 1)
            points = points + xp.where(barred, 0, self._honour_points(table))
        score = table.score + points
        wins_game = score >= target
        games = table.games + self.array(wins_game)
        value = xp.ones_like(score)
        if target == SHORT_WHIST:
            losers_score = xp.flip(score, (-1,))
            value = value + self.array(losers_score < 3) + self.array(losers_score == 0)
        game_values = table.game_values + xp.where(wins_game, value, 0)
        rubber_value = table.rubber_value
        if self.rules.episode == "deal":
            winners = table.tricks > book
        elif self.rules.episode == "game":
            winners = wins_game
        else:
            winners = games == 2
            totals = game_values + RUBBER_BONUS * self.array(winners)
            rubber_value = xp.where(winners.any(-1), _margin(totals), 0)
            score = xp.where((winners.any(-1) | ~wins_game.any(-1))[..., None], score, 0)
        changes = {"points": points, "score": score, "games": games, "game_values": game_values}
        table = self._update(table, deal_over, **changes, rubber_value=rubber_value)
        return table, winners & deal_over[..., None]

    def _honour_points(self, table: ArrayTable) -> Array:
        honours = (self._suits == table.trump[..., None]) & (self._ranks >= JACK)
        held = (honours[..., None, :] & (table.holders[..., None, :] & 1 == self.sides[:, None])).sum(-1)
        return 2 * (self.array(held) - 2).clip(0)

    def _deal_on(self, table: ArrayTable, deals: Array, starts: Array) -> ArrayTable:
        """A step's `_deal`, which a library with conditionals on the device may skip if no table deals."""
        return self._deal(table, deals, starts)

    def _deal(
        self, table: ArrayTable, deals: Array, starts: Array, setup: FirstDeal | None = None
    ) -> ArrayTable:
        """Take the next deal where `deals` is true, as the first of an episode where `starts` is too."""
        xp = self.xp
        number = add(_word(table.deal_number), word(1))
        place = (table.rotation_place + 1) % len(self.rotation)
        key = derive(_word(table.key), number)
        draws = self.array(below(Word(key.high[..., None], key.low[..., None]), self._draws, self._bounds))
        holders = self._holders(self._shuffle(draws[..., :-2]), setup)
        trump = self.rotation[place]
        dealer = xp.where(starts, draws[..., -2], table.dealer + 1 & 3)
        if setup is not None:
            dealer = xp.where(setup.dealer == UNSET, dealer, setup.dealer)
            trump = xp.where(setup.trump == UNSET, trump, setup.trump)
        turn_up = self._nth(holders == dealer[..., None], draws[..., -1])
        if setup is not None:
            shown = setup.turn_up != UNSET
            turn_up = xp.where(shown, setup.turn_up, turn_up)
            trump = xp.where(shown, TURN_UP, trump)
        totals = ("score", "games", "points", "game_values", "rubber_value", "retries", "illegal_moves")
        return self._update(
            self._update(table, starts, **dict.fromkeys(totals, 0)),
            deals,
            **dict.fromkeys(("voids", "ply", "led", "best", "tricks"), 0),
            **dict.fromkeys(("turn", "winner"), dealer + 1 & 3),
            holders=holders,
            order=self._unplayed,
            dealer=dealer,
            trump=xp.where(trump == TURN_UP, turn_up // NUM_RANKS, trump),
            turn_up=xp.where(trump == TURN_UP, turn_up, NO_CARD),
            deal_number=xp.stack(number, -1),
            rotation_place=place,
        )

    def _shuffle(self, draws: Array) -> Array:
        """Each card's place in the pack, int8[52], after the engine's Fisher-Yates shuffle.

        Each card goes to the place that it draws, and sends the card there to the end of the pack so far.
        Following every card's place, not every place's card, needs no scatter.
        """

        def insert(card: Array, places: Array) -> Array:
            displaced = (places == draws[..., card][..., None]) & (self._places < card)
            return self.xp.where(displaced, card, places)

        places = self._for_each_card(insert, draws)
        if self.rules.ranks == NUM_RANKS:
            return places
        # The cards that a small pack lacks come after it, and so go to NO_SEAT.
        return self.xp.where(self._unplayed == ABSENT, self._length, places[..., self._place_of_card])

    def _holders(self, places: Array, setup: FirstDeal | None) -> Array:
        """Each card's seat. The cards that `setup` does not give fill up the hands, in the pack's order."""
        if setup is None:
            return places // self.rules.ranks
        xp, given = self.xp, setup.holders != UNSET
        queue = xp.argsort(xp.where(given, NUM_CARDS, places), -1)
        place_in_queue = self.array(xp.argsort(queue, -1))
        room = self.rules.ranks - (setup.holders[..., None, :] == self.cards[:4, None]).sum(-1)
        seats = (place_in_queue[..., None] >= self.array(room.cumsum(-1))[..., None, :]).sum(-1)
        return xp.where(given, setup.holders, self.array(seats))

    def _for_each_card(self, change: Callable[[Array, Array], Array], value: Array) -> Array:
        for card in range(self._length):
            value = change(card, value)
        return value

    def _nth(self, cards: Array, n: Array) -> Array:
        """The card that has `n` of `cards`, bool[52], below it."""
        cards, n = self.array(cards, self.xp.float32), self.array(n, self.xp.float32)
        return self.array((cards @ self._up_to <= n[..., None]).sum(-1))

    def _update(self, table: ArrayTable, chosen: Array, **changes: Any) -> ArrayTable:
        """The table with these fields changed where `chosen` is true."""
        for name, new in changes.items():
            old = getattr(table, name)
            changes[name] = self.xp.where(chosen if old.ndim == chosen.ndim else chosen[..., None], new, old)
        return table._replace(**changes)


def record_of(table: ArrayTable) -> Table:
    """The engine's record of the deal in progress, for one table of NumPy arrays."""
    record = np.zeros(1, TABLE)[0]
    for name in ("ply", "turn", "dealer", "trump", "turn_up", "led", "tricks", "score", "games", "points"):
        record[name] = getattr(table, name)
    for seat in range(4):
        record["hands"][seat] = bitboard(np.flatnonzero((table.holders == seat) & (table.order == 0)))
        record["played"][seat] = bitboard(np.flatnonzero((table.holders == seat) & (table.order > 0)))
    plays = np.argsort(table.order)[NUM_CARDS - record["ply"] :]
    record["plays"][: len(plays)] = plays
    record["players"][: len(plays)] = table.holders[plays]
    record["ranks"] = np.count_nonzero(table.holders == 0)
    return record


def _word(halves: Array) -> Word:
    return Word(halves[..., 0], halves[..., 1])


def _margin(pair: Array) -> Array:
    """North-South's less East-West's."""
    return pair[..., 0] - pair[..., 1]

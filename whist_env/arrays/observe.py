"""From an `ArrayTable` to the observation, the mask and what a critic sees. Leading axes are as in `game`."""

import numpy as np

from whist_env.arrays.chance import Array
from whist_env.arrays.game import ABSENT, ArrayGame, ArrayTable
from whist_env.cards import NO_CARD, NUM_CARDS, NUM_RANKS
from whist_env.engine.observation import OBSERVATION_FIELDS
from whist_env.rules import MAX_POINTS, is_short


class Observer:
    """Encodes the tables of a game. A `seat` is an int8 array, of the shape of `table.turn`."""

    def __init__(self, game: ArrayGame) -> None:
        self._game, rules = game, game.rules
        self._counting = game.array(range(NUM_CARDS))
        # Compilers divide by multiplying, which rounds otherwise than the engine, so fractions are looked up.
        places = np.r_[: NUM_CARDS + 1, 0]  # ABSENT reads the last
        self._order = game.array(places / NUM_CARDS, game.xp.float32)
        self._tricks, self._score, self._games = (
            game.array(np.arange(whole + 1) / whole, game.xp.float32)
            for whole in (NUM_RANKS, rules.points_to_win, 2)
        )
        self._options = game.array([rules.points_to_win / MAX_POINTS, float(rules.honours)], game.xp.float32)

    def observation(self, table: ArrayTable, seat: Array, recall: str | None = None) -> Array:
        """What the seat sees, float32[465], under `recall` or else under the rules' own."""
        game, xp = self._game, self._game.xp
        if is_short(game.rules.recall if recall is None else recall):
            table = self._forget(table)
        position, holders = table.ply & 3, table.holders - seat[..., None] & 3

        def one_hot(value: Array, size: int = 4) -> Array:
            return self._counting[:size] == value[..., None]

        def ours_first(pair: Array) -> Array:
            return xp.where(seat[..., None] & 1 == 1, xp.flip(pair, (-1,)), pair)

        def look_up(fractions: Array, counts: Array) -> Array:
            return fractions[game.array(counts, xp.int32)]

        players = xp.where(table.order > 0, holders, -1)
        void_bits = game.array(self._counting[:16] + 4 * seat[..., None] & 15, xp.int32)
        options = xp.broadcast_to(self._options, table.score.shape)
        fields = {
            "hand": [(holders == 0) & (table.order == 0)],
            "played": [players == other for other in range(4)],
            "order": [look_up(self._order, table.order)],
            "trick": [table.order > (table.ply - position)[..., None]],
            "turn_up": [one_hot(table.turn_up, NUM_CARDS)],
            "trump": [one_hot(table.trump, 5)],
            "led": [one_hot(xp.where(position > 0, table.led, -1))],
            "position": [one_hot(position)],
            "winning": [one_hot(xp.where(position > 0, table.winner - seat & 3, -1))],
            "turn": [one_hot(xp.where(table.ply < game.rules.deal_length, table.turn - seat & 3, -1))],
            "dealer": [one_hot(table.dealer - seat & 3)],
            "voids": [table.voids[..., None] >> void_bits & 1],
            "tricks": [look_up(self._tricks, ours_first(table.tricks))],
            "score": [look_up(self._score, ours_first(table.score).clip(0, game.rules.points_to_win))],
            "games": [look_up(self._games, ours_first(table.games))],
            "points_to_win": [options[..., :1]],
            "honours": [options[..., 1:]],
        }
        parts = [part for field in OBSERVATION_FIELDS for part in fields[field.name]]
        return xp.concatenate([game.array(part, xp.float32) for part in parts], -1)

    def _forget(self, table: ArrayTable) -> ArrayTable:
        """Hide the voids, the turn-up after the first trick, and older tricks, as if absent from the pack."""
        xp, face_down = self._game.xp, (table.ply & ~3) - 4
        return table._replace(
            order=xp.where((table.order > 0) & (table.order <= face_down[..., None]), ABSENT, table.order),
            voids=xp.zeros_like(table.voids),
            turn_up=xp.where(table.ply < 4, table.turn_up, NO_CARD),
        )

    def mask(self, table: ArrayTable, seat: Array) -> Array:
        """The seat's legal cards, bool[52]; none off turn."""
        return self._game.legal_cards(table) & (seat == table.turn)[..., None]

    def hands(self, table: ArrayTable, seat: Array) -> Array:
        """The cards still held, bool[4, 52], clockwise from the seat."""
        holders = self._game.xp.where(table.order == 0, table.holders - seat[..., None] & 3, -1)
        return holders[..., None, :] == self._counting[:4, None]

    def state(self, table: ArrayTable) -> Array:
        """The whole position, float32[621]: North's observation, then the other three hands."""
        xp = self._game.xp
        north = xp.zeros_like(table.turn)
        others = self.hands(table, north)[..., 1:, :].reshape(*north.shape, 3 * NUM_CARDS)
        parts = [self.observation(table, north, "deal"), self._game.array(others, xp.float32)]
        return xp.concatenate(parts, -1)

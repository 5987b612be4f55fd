"""The batched core of the Gymnasium and Stable-Baselines3 environments."""

from collections.abc import Sequence
from itertools import repeat
from typing import Any, TypeAlias

import gymnasium
import numpy as np
from numpy.typing import ArrayLike, NDArray

from whist_env._support.checks import whole_number
from whist_env.agents.player import Player
from whist_env.agents.referee import CALLER, Referee
from whist_env.agents.spec import AgentLike
from whist_env.cards import NUM_CARDS, parse_seat
from whist_env.engine.batch import legal_masks
from whist_env.engine.bits import derive
from whist_env.engine.game import deal_key
from whist_env.engine.inputs import DealLike, checked_cards, checked_setups
from whist_env.engine.jit import kernel
from whist_env.engine.record import Flags, Floats, Ints, Records
from whist_env.engine.tables import Tables
from whist_env.envs.spaces import IDLE_CARD, check_rule_names, observation_space
from whist_env.errors import AgentError, InvalidDealError, InvalidInputError, ResetNeededError
from whist_env.render.renderer import Renderer

Pool: TypeAlias = AgentLike | Sequence[AgentLike]
Seeds: TypeAlias = int | Sequence[int | None] | None
Deals: TypeAlias = DealLike | Sequence[DealLike] | None
Infos: TypeAlias = dict[str, NDArray[Any]]

DEFAULT_AGENT = "heuristic-v1"

_SIDES = ("NS", "EW")
_SEAT_LOT, _PARTNER_LOT, _OPPONENTS_LOT = range(3)
_FIRST_LOT = 256  # clear of the engine's own draws from a deal's key


class NoEpisodeError(ResetNeededError, gymnasium.error.ResetNeeded):
    """Caught as this package's error or as Gymnasium's."""


class LearnerTables:
    """`n` tables that stop only when the learner is on play or the episode is over.

    Agents play the other seats, each in one batch over all the tables that wait for it.
    """

    def __init__(
        self,
        n: int,
        /,
        *,
        seat: int | str = "N",
        partner: Pool = DEFAULT_AGENT,
        opponents: Pool = DEFAULT_AGENT,
        flat: bool = False,
        state: bool = False,
        render_mode: str | None = None,
        render_seat: int | str | None = None,
        **rules: Any,
    ) -> None:
        check_rule_names(rules, ("seat", "partner", "opponents"))
        self.observation_space: gymnasium.Space[Any] = observation_space(flat, state)  # of one table
        self._flat, self._shows_hands = flat, state
        self._seat, self._holds_side = _parse_holding(seat)
        self.renderer = Renderer(render_mode, render_seat, rules.get("recall", "deal"))
        self.tables = Tables(n, autoreset=False, **rules)
        self.tables.skip_to(0)  # so that the first reset takes a rotation's first trump
        self.referee = Referee(self.tables, [None] * 4, seed=None)
        self._is_seeded = False
        self._lots = np.zeros((n, 3), np.int64)
        self._seat_pools(_pool("partner", partner), _pool("opponents", opponents))
        self._seats = np.zeros(n, np.int64)  # the learner's seat on play, or the last that was
        # After the reset option `plays`, a trick may end before the learner's first step, which pays it.
        self._unpaid = np.zeros(n, np.float32)
        self._ready = False  # also after an agent has failed, which leaves its seat on play

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        for name in ("_lots", "_seats", "_unpaid"):  # unpickled arrays may be read-only
            setattr(self, name, state[name].copy())

    def set_agents(self, partner: Pool | None, opponents: Pool | None) -> None:
        """Seat other agents, from the next card on."""
        players = self.referee.players
        self._seat_pools(
            players[: self._partners] if partner is None else _pool("partner", partner),
            players[self._partners :] if opponents is None else _pool("opponents", opponents),
        )

    def close(self) -> None:
        """Close the window, and the agents that were given by name."""
        self.renderer.close()
        self.referee.close()

    def reset(self, seed: Seeds = None, deals: Deals = None, rows: Ints | None = None) -> None:
        """Start episodes at `rows`, or everywhere. Lists of seeds and of deals cover all `n` tables."""
        size = len(self.tables)
        if rows is None or len(rows) == size:
            rows = np.arange(size)
        else:
            self.need_episode("a reset of some tables")
        if deals is not None:
            checked_setups(deals, size, self.tables.rules)  # before anything changes
            deals = [deals[row] for row in rows] if isinstance(deals, Sequence) else deals
        self.tables.reset(self._reseed(seed, rows), deals, rows=rows)
        if not self._is_seeded:  # only now, so that copies made earlier differ
            self._seed_agents(None)
        _draw_lots(self.tables.records, rows, self._lots)
        self._take_seats(rows)
        self._show(rows)
        self._unpaid[rows] = 0
        self._play_others(self._unpaid)
        if (over := self.tables.done[rows]).any():
            self._ready = False
            where = f"table {rows[over.argmax()]}: " if size > 1 else ""
            raise InvalidDealError(f"{where}the plays leave the learner no card to play")

    def step(self, cards: ArrayLike, only: Flags | None = None) -> tuple[Floats, Flags]:
        """Play the learner's `cards`, int[n], then the other seats'.

        Finished tables ignore their card, as do those outside `only`, bool[n]. Returns the reward of the
        learner's side, float32[n], and which episodes are over, bool[n].
        """
        self.need_episode("step()")
        rewards = np.zeros(len(self.tables), np.float32)
        chosen = slice(None) if only is None else only
        paid, _ = self.tables.step(checked_cards(cards, len(rewards))[chosen], rows=only)
        rewards[chosen] = paid[:, 0] + self._unpaid[chosen]
        self._unpaid[chosen] = 0
        self._show(None)
        self._play_others(rewards)
        return np.where(self._seats & 1, 0 - rewards, rewards), self.tables.done

    def observe(self, rows: Ints | None = None) -> tuple[Any, Infos]:
        """The learner's observations and infos, with a leading axis over `rows` or all tables."""
        chosen = slice(None) if rows is None else rows
        records, seats = self.tables.records, self._seats[chosen]
        seen = self.tables.observe(seats, rows=rows)
        seen["action_mask"][self.tables.done[chosen], IDLE_CARD] = 1
        if self._shows_hands:
            seen["state"] = self.tables.hands(seats, rows=rows).reshape(-1, 4 * NUM_CARDS).astype(np.float32)
        infos = {
            "action_mask": seen["action_mask"].copy(),
            "tricks": records["tricks"][chosen].copy(),
            "score": records["score"][chosen].copy(),
            "games": records["games"][chosen].copy(),
            "rubber_value": records["rubber_value"][chosen].astype(np.int64),
            "illegal_moves": records["illegal_moves"][chosen].copy(),
            "seat": seats.copy(),
        }
        return seen["observation"] if self._flat else seen, infos

    def action_masks(self) -> Flags:
        """The learner's legal cards, bool[n, 52]."""
        self.need_episode("action_masks()")
        masks = legal_masks(self.tables.records).view(np.bool_)
        masks[self.tables.done, IDLE_CARD] = True
        return masks

    def render(self, row: int) -> Any:
        """One table, in the chosen `render_mode`."""
        self.need_episode("render()")
        return self.renderer.render(self.tables.records[row])

    def need_episode(self, call: str) -> None:
        """Raise unless the tables wait for the learner."""
        if not self._ready:
            raise NoEpisodeError(f"no episode is in progress: call reset() before {call}")

    def _reseed(self, seed: Seeds, rows: Ints) -> int | None:
        """Seed the agents, and the tables if each has its own seed. Returns a seed that they share."""
        size = len(self.tables)
        if seed is None:
            return None
        if not isinstance(seed, list | tuple | range) and np.ndim(seed) == 0:  # type: ignore[arg-type]
            shared = whole_number("seed", seed, 0)
            if len(rows) == size:
                self._seed_agents(shared)
            return shared
        given = list(seed)  # type: ignore[arg-type]
        if len(given) != size:
            raise InvalidInputError(f"a list of seeds needs one for each of {size} tables, not {len(given)}")
        seeds = {row: whole_number("seed", given[row], 0) for row in rows if given[row] is not None}
        if len(seeds) == size:
            self._seed_agents(list(seeds.values()))
        for row, own in seeds.items():  # as table 0, so that it deals what a single environment would
            self.tables.reseed(own, table_numbers=0, rows=[row])
        return None

    def _seed_agents(self, seed: int | Sequence[int] | None) -> None:
        self.referee.reseed(np.random.default_rng(seed))
        self._is_seeded = True

    def _seat_pools(
        self, partners: Sequence[AgentLike | Player], opponents: Sequence[AgentLike | Player]
    ) -> None:
        """The referee's list of agents is the pool of partners, and then the pool of opponents."""
        self.referee.set_agents([*partners, *opponents], seating=[CALLER] * 4)
        self._partners, self._opponents = len(partners), len(opponents)
        self._take_seats(np.arange(len(self.tables)))

    def _take_seats(self, rows: Ints) -> None:
        lots, each = self._lots[rows], np.arange(len(rows))
        seats = lots[:, _SEAT_LOT] % 4 if self._seat is None else self._seat
        opponents = self._partners + lots[:, _OPPONENTS_LOT] % self._opponents
        seating = opponents[:, None].repeat(4, axis=1)
        seating[each, seats] = CALLER
        seating[each, seats ^ 2] = CALLER if self._holds_side else lots[:, _PARTNER_LOT] % self._partners
        self.referee.seat(seating, rows)

    def _play_others(self, rewards: Floats) -> None:
        """Play until the learner is on play everywhere, adding North-South's rewards to `rewards`."""
        self._ready = False
        while (played := self._play_largest_batch()) is not None:
            rows, paid, _ = played
            rewards[rows] += paid[:, 0]
            self._show(rows)
        np.copyto(self._seats, self.tables.records["turn"], where=~self.tables.done)
        self._ready = True

    def _play_largest_batch(self) -> tuple[Ints, Floats, Flags] | None:
        """An agent's own error, or an `IllegalCardError`, keeps its type and gets the blame as a note."""
        try:
            return self.referee.play_largest_batch()
        except AgentError as blame:
            if (error := blame.__cause__) is None:
                raise
            error.add_note(str(blame))
        raise error

    def _show(self, rows: Ints | None) -> None:
        if self.renderer.mode == "human" and (rows is None or 0 in rows):
            self.renderer.render(self.tables.records[0])


@kernel
def _draw_lots(tables: Records, rows: Ints, lots: Ints) -> None:
    """Fill these rows of `lots`, int[n, k], with large random numbers that depend on the deal's key alone."""
    for row in rows:
        for lot in range(lots.shape[1]):
            lots[row, lot] = derive(deal_key(tables[row]), _FIRST_LOT + lot) >> np.uint64(1)


def _pool(role: str, given: Pool) -> Sequence[AgentLike]:
    if isinstance(given, str) or not isinstance(given, Sequence):
        return [given]
    if not given:
        raise AgentError(f"{role} is an empty pool: give at least one agent")
    return given


def _parse_holding(seat: object) -> tuple[int | None, bool]:
    """The learner's seat, or `None` to draw one, and whether it holds its partner's seat too."""
    name = seat.strip().upper() if isinstance(seat, str) else None
    if name in _SIDES:
        return _SIDES.index(name), True
    try:
        return None if name == "RANDOM" else parse_seat(seat), False
    except InvalidInputError:
        raise InvalidInputError(
            f"seat must be N, E, S or W, 0 to 3, 'random', or 'NS' or 'EW' for a partnership, not {seat!r}"
        ) from None


def each_table(batch: Any) -> list[Any]:
    """A batch of observations or infos, split by table. Single numbers become Python's own."""
    if not isinstance(batch, dict):
        return list(batch)
    columns = [list(values) if values.ndim > 1 else values.tolist() for values in batch.values()]
    return list(map(dict, map(zip, repeat(tuple(batch)), zip(*columns, strict=True))))  # faster than a loop

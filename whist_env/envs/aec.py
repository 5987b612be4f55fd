"""Whist as a PettingZoo AEC environment."""

import copy
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv

from whist_env.cards import NUM_CARDS, as_card
from whist_env.deals import Deal
from whist_env.engine.batch import FINISHED, MID_TRICK, REFUSED, unchecked_calls
from whist_env.engine.observation import OBSERVATION_SIZE
from whist_env.engine.record import Floats, Masks
from whist_env.engine.tables import Tables, report_fault
from whist_env.envs.spaces import (
    PLAYERS,
    Seeder,
    action_space,
    check_rule_names,
    observation_space,
    state_space,
)
from whist_env.errors import InvalidInputError, ResetNeededError
from whist_env.render.renderer import RENDER_FPS, RENDER_MODES, Renderer
from whist_env.rules import is_short

_SEATS = {player: seat for seat, player in enumerate(PLAYERS)}
_NO_REWARDS = dict.fromkeys(PLAYERS, 0.0)
_FLOAT32, _INT8 = np.dtype(np.float32), np.dtype(np.int8)


class WhistEnv(AECEnv):  # type: ignore[misc]
    """Whist as a PettingZoo AEC environment: four seats, and one card at each step.

    Make it with `whist_env.env()`. The agents `player_0` to `player_3` are North, East, South and West. It
    checks the order of calls by itself, so it needs none of PettingZoo's wrappers, which would be slower than
    the game.

    Args:
        flat: Observe only the array, float32[465]. The mask is then in `info["action_mask"]`.
        state: Add all four hands to the observation as `"state"`, float32[208], for a critic.
        render_mode: `"ansi"`, `"rgb_array"` or `"human"`.
        render_seat: Draw only what this seat may see. By default all hands are shown.
        **rules: The options of `Rules`.
    """

    metadata: ClassVar[dict[str, Any]] = {
        "name": "whist_v0",
        "render_modes": list(RENDER_MODES),
        "render_fps": RENDER_FPS,
        "is_parallelizable": False,
    }
    np_random: np.random.Generator | None = None  # if set, it seeds the next unseeded reset

    def __init__(
        self,
        *,
        flat: bool = False,
        state: bool = False,
        render_mode: str | None = None,
        render_seat: int | str | None = None,
        **rules: Any,
    ) -> None:
        super().__init__()
        check_rule_names(rules)
        self.tables = Tables(1, autoreset=False, **rules)
        self.tables.skip_to(0)  # so that the first reset takes a rotation's first trump
        self.render_mode = render_mode
        self.possible_agents = list(PLAYERS)
        self.agents: list[str] = []
        self.observation_spaces = {player: observation_space(flat, state) for player in PLAYERS}
        self.action_spaces = {player: action_space() for player in PLAYERS}
        self.state_space = state_space()
        self._renderer = Renderer(render_mode, render_seat, self.tables.rules.recall)
        self._flat, self._shows_hands = flat, state
        self._short = is_short(self.tables.rules.recall)
        self._seeder = Seeder()
        self._started = self._playing = False
        self._infos: dict[str, dict[str, Any]] = {}
        self._bind()

    def _bind(self) -> None:
        self._observe_one, self._step_one = unchecked_calls()
        # Windows onto the record, since indexing it by name is slow.
        records = self.tables.records
        self._tricks, self._score, self._games = (records[name][0] for name in ("tricks", "score", "games"))
        self._rubber_value, self._illegal_moves = records["rubber_value"], records["illegal_moves"]

    def __getstate__(self) -> dict[str, Any]:
        return {**self.__dict__, "_observe_one": None, "_step_one": None, "_infos": {}}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self._bind()

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete[np.int64]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Mapping[str, Any] | None = None) -> None:
        """Start an episode.

        Args:
            seed: Start from the first deal of this seed. By default the next deal is taken.
            options: The reset options of `Deal.from_options`, which fix parts of the first deal.
        """
        deal = None if options is None else Deal.from_options(options, self.tables.rules.ranks)
        self.tables.reset(self._seeder.seed(seed, self.np_random), deal)
        self._started = self._playing = True
        self._infos = {}
        self._read_results()
        self.agents = list(PLAYERS)
        self.agent_selection = PLAYERS[self.tables.turn[0]]
        self.rewards, self._cumulative_rewards = _NO_REWARDS.copy(), _NO_REWARDS.copy()
        self.terminations, self.truncations = dict.fromkeys(PLAYERS, False), dict.fromkeys(PLAYERS, False)
        if self.render_mode == "human":
            self.render()

    def step(self, action: Any) -> None:
        """Play a card for `agent_selection`.

        Args:
            action: A card from 0 to 51. After the episode has ended, each seat steps once with `None`.
        """
        if not self._playing:
            self._leave(action)
            return
        card = action if type(action) is int and 0 <= action < NUM_CARDS else as_card(action)
        tables = self.tables
        status, turn, reward = self._step_one(tables.records, card, tables.rotation, False)
        if status == REFUSED:
            report_fault(tables, tables.records[0], card)
            status, turn, reward = self._step_one(tables.records, card, tables.rotation, True)
            self._read_results()
        elif status != MID_TRICK:
            self._read_results()
        self._cumulative_rewards[self.agent_selection] = 0.0
        if reward:
            self.rewards = {"player_0": reward, "player_1": -reward, "player_2": reward, "player_3": -reward}
            self._accumulate_rewards()
        else:
            self.rewards = _NO_REWARDS.copy()
        self.agent_selection = PLAYERS[turn]
        self._infos = {}
        if status == FINISHED:
            self._playing = False
            self.terminations = dict.fromkeys(PLAYERS, True)
        if self.render_mode == "human":
            self.render()

    def _leave(self, action: Any) -> None:
        self._need_reset("step")
        if not self.agents:
            raise ResetNeededError("the episode is over: call reset() before step()")
        if action is not None:
            raise ResetNeededError(f"the episode is over: {self.agent_selection} can only step(None)")
        agent = self.agent_selection
        self.agents.remove(agent)
        del self.terminations[agent], self.truncations[agent], self._cumulative_rewards[agent]
        self._infos.pop(agent, None)
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self.agent_selection = self.agents[0] if self.agents else agent

    def observe(self, agent: str) -> Any:
        """What a seat sees. Any seat may be asked at any time.

        Args:
            agent: `"player_0"` to `"player_3"`.

        Returns:
            A dict of `observation`, float32[465], and `action_mask`, int8[52], and with the option `state`
            also `state`, float32[208]. With `flat` it is the first array alone.
        """
        seat = _SEATS.get(agent)
        if seat is None or not self._started:
            self._need_reset("observe")
            raise InvalidInputError(f"{agent!r} is not an agent: use one of {', '.join(PLAYERS)}")
        values, mask = np.empty(OBSERVATION_SIZE, _FLOAT32), np.empty(NUM_CARDS, _INT8)
        self._observe_one(self.tables.records, seat, self._short, values, mask)
        if self._shows_hands:
            hands = self.tables.hands(seat).ravel().astype(_FLOAT32)
            return {"observation": values, "action_mask": mask, "state": hands}
        return values if self._flat else {"observation": values, "action_mask": mask}

    def _mask(self, agent: str) -> Masks:
        if self._flat:
            return np.asarray(self.tables.observe(_SEATS[agent])["action_mask"][0])
        return np.asarray(self.observe(agent)["action_mask"])

    def last(self, observe: bool = True) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """What `agent_selection` needs for its turn.

        Args:
            observe: Whether to return the observation, or `None` in its place.

        Returns:
            The observation, the reward since the seat last played, termination, truncation and the info.
        """
        if not self.agents:
            raise ResetNeededError("no episode is in progress: call reset() before last()")
        agent = self.agent_selection
        seen = self.observe(agent)
        info = self._infos.get(agent)
        if info is None:
            mask = self._mask(agent) if self._flat else seen["action_mask"]
            info = self._infos[agent] = dict(self._results, action_mask=mask)
        reward = self._cumulative_rewards[agent]
        return seen if observe else None, reward, self.terminations[agent], self.truncations[agent], info

    def agent_iter(self, max_iter: int = 2**63) -> Iterator[str]:
        """Iterate over the turns of an episode, until all four seats have left.

        Args:
            max_iter: The most turns to yield.

        Yields:
            The agent that must call `step` next.
        """
        self._need_reset("agent_iter")
        while self.agents and max_iter > 0:
            max_iter -= 1
            yield self.agent_selection

    @property
    def infos(self) -> dict[str, dict[str, Any]]:
        """Each seat's info, built only when asked for."""
        built = self._infos
        if len(built) < len(self.agents):
            self._infos = {} if self._flat else _SeatInfos()
            for agent in self.agents:
                self._infos[agent] = built.get(agent) or dict(self._results, action_mask=self._mask(agent))
        return self._infos

    @infos.setter
    def infos(self, infos: dict[str, dict[str, Any]]) -> None:
        self._infos = infos

    def _read_results(self) -> None:
        """The part of an info that changes only with a trick or an illegal card."""
        self._results: dict[str, Any] = {
            "tricks": self._tricks.copy(),
            "score": self._score.copy(),
            "games": self._games.copy(),
            "rubber_value": self._rubber_value.item(),
            "illegal_moves": self._illegal_moves.item(),
        }

    def state(self) -> Floats:
        """The whole position, hidden cards included, for a centralised critic.

        Returns:
            float32[621]: North's observation of the whole deal, then the other three hands.
        """
        self._need_reset("state")
        return np.asarray(self.tables.state()[0])

    def render(self) -> Any:
        """Draw the table.

        Returns:
            Text for the mode `"ansi"`, uint8[608, 800, 3] for `"rgb_array"`, and otherwise `None`.
        """
        self._need_reset("render")
        return self._renderer.render(self.tables.records[0])

    def close(self) -> None:
        self._renderer.close()

    def _need_reset(self, call: str) -> None:
        if not self._started:
            raise ResetNeededError(f"call reset() before {call}()")


class _SeatInfos(dict[str, dict[str, Any]]):
    """Each seat's info, a plain dict. In a deep copy, `info.items()` skips the mask, which is still there.

    AgileRL reads the mask from the info alone. TorchRL's wrapper (0.11 to 0.15) deep-copies the infos, and
    fails if their `items()` include a mask that the observation has too. A flat observation has no mask, so
    its infos stay a plain dict.
    """

    __slots__ = ()

    def __deepcopy__(self, memo: dict[int, Any]) -> dict[str, dict[str, Any]]:
        return {seat: _CopiedInfo(copy.deepcopy(info, memo)) for seat, info in self.items()}


class _CopiedInfo(dict[str, Any]):
    __slots__ = ()

    def items(self) -> Any:
        return {key: self[key] for key in self if key != "action_mask"}.items()

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)  # the default goes through `items`, and would lose the mask

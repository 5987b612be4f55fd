"""Whist for language models: a position as a prompt, a reply as a card, and an environment made of both."""

import copy
import string
from collections.abc import Mapping
from typing import Any

from gymnasium.spaces import Text

from whist_env.dialogue import PROMPT_VERSION, Dialogue, card_text, parse_reply, prompt
from whist_env.envs.learner import NoEpisodeError
from whist_env.envs.single_seat import SingleSeatEnv
from whist_env.errors import InvalidInputError
from whist_env.view import decode

__all__ = ["PROMPT_VERSION", "Dialogue", "TextEnv", "card_text", "parse_reply", "prompt"]

_LONGEST = 4096  # characters, which no prompt reaches


class TextEnv(SingleSeatEnv):
    """A Gymnasium environment whose observation is the prompt and whose action is the model's reply.

    It follows the rules of the agent `llm:MODEL`. A forced card is played without asking. After an unusable
    reply nothing is played, and the observation is the same prompt followed by the reason. After a second
    one, a random legal card is played.

    Each info has the keys of `SingleSeatEnv`'s, and also `legal` (the legal cards as text), `messages` (what
    the agent would send now), and the episode's counts of `decisions` and of the `unusable` ones among them.

    Args:
        **options: `seat`, `partner`, `opponents`, `render_mode`, `render_seat` and the options of `Rules`, as
            in `SingleSeatEnv`.
    """

    def __init__(self, **options: Any) -> None:
        if options.get("flat") or options.get("state"):
            raise InvalidInputError("TextEnv's observation is text, so it takes neither flat nor state")
        super().__init__(**options)
        self.observation_space = Text(_LONGEST, charset=string.printable)
        self.action_space = Text(_LONGEST, min_length=0, charset=string.printable)
        self._dialogue: Dialogue | None = None
        self._info: dict[str, Any] = {}
        self._counts = {"decisions": 0, "unusable": 0}
        self._unpaid = 0.0  # a forced card may win a trick before the first step

    def reset(
        self, *, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """Start an episode, and play until the model has a choice.

        Args:
            seed: Fixes the deals, the seat, the other agents' random choices and the random cards.
            options: Fixes parts of the first deal, as in `SingleSeatEnv`.

        Returns:
            The prompt and the info.
        """
        self._dialogue = None
        self._counts = {"decisions": 0, "unusable": 0}
        self._unpaid = 0.0
        self._begin_turn(*super().reset(seed=seed, options=options))
        # With a tiny pack every card may be forced. An episode needs one step, so the last card is left.
        while self._dialogue and self._dialogue.done and len(self._dialogue.view.hand) > 1:
            self._play(self._dialogue.card)
        return self._prompt_and_info()

    def step(self, action: str) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Take the model's reply, and play until it has its next choice.

        Args:
            action: The reply, of any length and in any characters. For one that was cut off, pass `""`.

        Returns:
            The next prompt, everything that the model's side has won or lost since the last step, whether the
            episode is over, `False` for truncation, and the info.
        """
        if not isinstance(action, str):
            raise InvalidInputError(f"the action is a reply, such as 'Card: QS', and not {action!r}")
        if self._dialogue is None:
            raise NoEpisodeError("no episode is in progress: call reset() before step()")
        if not self._dialogue.done:
            self._dialogue.hear(action)
            self._counts["decisions"] += self._dialogue.done
            self._counts["unusable"] += self._dialogue.unusable
        while self._dialogue and self._dialogue.done:
            self._play(self._dialogue.card)
        reward, self._unpaid = self._unpaid, 0.0
        text, info = self._prompt_and_info()
        return text, reward, self._dialogue is None, False, info

    def _play(self, card: int) -> None:
        observation, reward, _, _, info = super().step(card)
        self._unpaid += reward
        self._begin_turn(observation, info)

    def _begin_turn(self, observation: Any, info: dict[str, Any]) -> None:
        view = decode(observation, recall=None)
        self._dialogue = Dialogue(view, self.np_random.random()) if view.legal else None
        self._info = info

    def _prompt_and_info(self) -> tuple[str, dict[str, Any]]:
        info = {**copy.deepcopy(self._info), **self._counts, "legal": [], "messages": []}
        if self._dialogue is None:
            return "The episode is over.", info
        info["legal"] = [card_text(card) for card in reversed(self._dialogue.view.legal)]
        info["messages"] = self._dialogue.request
        asked = [message["content"] for message in info["messages"] if message["role"] == "user"]
        return "\n\n".join(asked), info

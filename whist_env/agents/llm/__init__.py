"""The agent `llm:MODEL`: a language model behind an OpenAI-compatible server."""

import os
import re
import warnings
from collections import Counter
from collections.abc import Mapping
from inspect import signature
from typing import Any

import numpy as np

from whist_env._support.checks import one_of, suggestion, whole_number
from whist_env.agents.base import Pace, for_views
from whist_env.agents.llm.server import (
    KEY_VARIABLE,
    NAMES_ARE_PUBLIC,
    SAMPLING,
    Conversation,
    Key,
    Server,
    tokens_in,
)
from whist_env.agents.llm.transcript import Transcript
from whist_env.cards import NUM_CARDS
from whist_env.dialogue import PROMPT_VERSION
from whist_env.engine.batch import recalled
from whist_env.engine.record import Ints, Records
from whist_env.errors import AgentError
from whist_env.rules import RECALLS
from whist_env.view import SeatView

_COUNTERS = ("decisions", "unusable", "requests", "prompt_tokens", "completion_tokens")


class LanguageModelAgent:
    """Asks a language model for each card that is not forced. Each card is a conversation of its own.

    Args:
        model: The model's name, as the server knows it.
        seed: Seeds the random legal cards that replace unusable replies.
        base_url: The server, such as `http://127.0.0.1:8000/v1`. The default is `$OPENAI_BASE_URL`.
        concurrency: How many requests may be open at once.
        transcript: A file to which each conversation is appended, as one line of JSON.
        resume: Whether to reuse the replies that are already in the transcript.
        recall: `"deal"` shows the model every trick, and `"last_trick"` only the last and the current one.
        key_variable: The environment variable that holds the key. Local servers usually need no key.
        timeout: The seconds to wait for one reply.
        max_retries: How often a request that timed out, was rate-limited or failed is repeated.
        server_seed: The `seed` to send with each request. In an agent's name it is written `seed=3`.
        extra_body: Any other fields to send with each request.
        **sampling: Any of `temperature`, `top_p`, `max_tokens`, `max_completion_tokens` and
            `reasoning_effort`. They are sent as they are, and those left out take the server's defaults.

    Attributes:
        counters: Running totals of `decisions` (cards that were not forced), `unusable` (those of them that
            were replaced by a random card), `requests`, `prompt_tokens` and `completion_tokens`.
        details: The model, the prompt's version and the sampling settings, which results record.

    Raises:
        AgentError: If no server is given, or a key is written into the settings.
    """

    pace = Pace.SLOW
    stateless = True

    def __init__(
        self,
        model: str,
        seed: int | None = None,
        base_url: str | None = None,
        concurrency: int = 16,
        transcript: str | os.PathLike[str] | None = None,
        resume: bool = False,
        recall: str = "deal",
        key_variable: str = KEY_VARIABLE,
        timeout: float = 600,
        max_retries: int = 10,
        server_seed: int | None = None,
        extra_body: Mapping[str, Any] | None = None,
        **sampling: Any,
    ) -> None:
        # First, so that no later message can quote a key.
        key = Key(key_variable)
        settings = [
            model,
            base_url,
            concurrency,
            transcript,
            resume,
            recall,
            timeout,
            max_retries,
            server_seed,
        ]
        key.refuse_in(str([settings, extra_body, sampling]))
        _check_sampling(sampling)
        if not model.strip() or re.search(r"[,=]|://", model):
            raise AgentError("write a language model as llm:MODEL,base_url=URL, with no comma in a setting")
        one_of("recall", recall, RECALLS)
        one_of("resume", resume, (False, True))
        if resume and transcript is None:
            raise AgentError("resume=true needs the file that holds the replies: add transcript=FILE")
        self.model = model.strip()
        self.recall = recall
        self.concurrency = whole_number("concurrency", concurrency, 1, 1000)

        if server_seed is not None:
            sampling["seed"] = whole_number("seed", server_seed, 0)
        fields = {"model": self.model, **sampling}
        self.details = {"model": self.model, "prompt_version": PROMPT_VERSION, **sampling}
        if extra_body is not None:
            _check_extra_body(extra_body, taken=[*fields, "messages", "stream", "n"])
            fields.update(extra_body)
            self.details["extra_body"] = dict(extra_body)
        self._server = Server(fields, base_url, key, timeout, max_retries)
        self._transcript = None
        if transcript is not None:
            self._transcript = Transcript(transcript, {**self.details, "recall": recall}, resume)
        self.counters = Counter(dict.fromkeys(_COUNTERS, 0))
        self.reseed(seed)

    def __repr__(self) -> str:
        return f"<llm:{self.model}>"

    def reseed(self, seed: int | None) -> None:
        """Restart the random cards that replace unusable replies.

        Args:
            seed: The new seed, or `None` for a fresh one.
        """
        self._rng = np.random.default_rng(seed)

    def close(self) -> None:
        """Close the connections to the server."""
        self._server.close()

    def act(self, observation: Mapping[str, Any]) -> Any:
        """Choose legal cards. The tables of a batch are asked concurrently.

        Args:
            observation: The dict for one seat, with `observation` float32[465], or a batch, float32[n, 465].

        Returns:
            A card, or an array of cards, int[n].

        Raises:
            AgentError: If the server refuses a request, or still fails after `max_retries`.
        """
        cards = for_views(self._choose, observation, np.arange(NUM_CARDS), recall=None)
        return cards if np.ndim(cards) else int(cards)

    def _choose(self, views: Records) -> Ints:
        seen = map(SeatView.from_record, recalled(views, self.recall))
        conversations = list(map(Conversation, seen, self._rng.random(len(views))))
        unforced = [conversation for conversation in conversations if not conversation.done]
        for conversation in unforced:
            self._reuse_replies(conversation)
        try:
            while waiting := [conversation for conversation in unforced if not conversation.done]:
                for conversation in self._server.ask(waiting, self.concurrency):
                    if self._transcript and conversation.done:
                        self._transcript.write(conversation)
        finally:  # what was paid for is kept, even after a failure or Ctrl-C
            for conversation in unforced:
                self.counters.update(conversation.paid)
                if self._transcript and not conversation.done and conversation.paid.total():
                    self._transcript.write(conversation)
        for conversation in unforced:
            self._count_decision(conversation.unusable)
        return np.array([conversation.card for conversation in conversations], np.int64)

    def _reuse_replies(self, conversation: Conversation) -> None:
        """Replies from the transcript count as they did when they were paid for."""
        if self._transcript:
            for reply in self._transcript.take_replies(conversation):
                conversation.add(reply)
                self.counters.update(tokens_in(reply.usage), requests=1)

    def _count_decision(self, unusable: bool) -> None:
        """Warn at the 1st, 10th, 100th... random card, since an environment has no result to show them in."""
        self.counters.update(decisions=1, unusable=int(unusable))
        count = self.counters["unusable"]
        if unusable and str(count).rstrip("0") == "1":
            warnings.warn(
                f"llm:{self.model} has given no usable reply in {count:,} of {self.counters['decisions']:,} "
                "decisions so far, where a random legal card was played",
                stacklevel=1,
            )


def _check_sampling(sampling: dict[str, Any]) -> None:
    known = [*list(signature(LanguageModelAgent).parameters)[1:-1], *SAMPLING]
    for name in sampling.keys() - SAMPLING:
        problem = f"a language model has no setting {name!r}."
        if re.search("key|token$|secret|password|auth", name, re.IGNORECASE) and "max" not in name:
            raise AgentError(f"{problem} {NAMES_ARE_PUBLIC}")
        raise AgentError(f"{problem}{suggestion(name, known)} It takes: {', '.join(known)}")


def _check_extra_body(extra_body: object, taken: list[str]) -> None:
    if not isinstance(extra_body, Mapping):
        raise AgentError(
            f'extra_body must be a JSON object such as {{"top_k":20}}, not {extra_body!r}. '
            'In a shell, write each of its quotes as \\"'
        )
    for name in extra_body.keys() & taken:
        raise AgentError(f"extra_body cannot have {name!r}, which the agent sets itself")

"""A language model's conversations as lines of JSON, from which a broken match is resumed."""

import json
import os
import warnings
from collections import defaultdict
from dataclasses import asdict
from typing import Any, NamedTuple

from whist_env._support.files import user_path
from whist_env.agents.llm.server import SAMPLING, Conversation, Reply
from whist_env.dialogue import card_text
from whist_env.errors import AgentError

_REPLIES_DEPEND_ON = ("model", "prompt_version", "seed", "extra_body", *SAMPLING)


class _Stored(NamedTuple):
    draw: float
    replies: list[Reply]
    is_finished: bool


class Transcript:
    """A file of conversations. Each line also records the agent's `settings`."""

    def __init__(self, path: str | os.PathLike[str], settings: dict[str, Any], resume: bool) -> None:
        self._path = user_path(path).absolute()
        self._settings = json.loads(json.dumps(settings))  # as they will be read back
        self._stored: defaultdict[str, list[_Stored]] = defaultdict(list)  # by prompt
        self._append(b"")  # a bad path should fail before a request is paid for
        if resume:
            self._read()

    def write(self, conversation: Conversation) -> None:
        """Append a conversation. If it was interrupted, its `card` is null."""
        line = {
            **self._settings,
            "messages": conversation.messages,
            "replies": [asdict(reply) for reply in conversation.replies],
            "card": card_text(conversation.card) if conversation.done else None,
            "unusable": conversation.unusable,
            "draw": conversation.draw,
            **conversation.paid,
        }
        self._append(json.dumps(line).encode() + b"\n")

    def take_replies(self, conversation: Conversation) -> list[Reply]:
        """The stored replies to a conversation's prompt, which are given out only once.

        A prompt may recur, as when the model plays both sides of a duplicate deal. The same command gives
        each turn the same `draw` again, so that tells which of the prompt's lines was this turn's.
        """
        candidates = self._stored.get(conversation.messages[0]["content"])
        if not candidates:
            return []
        best = max(candidates, key=lambda stored: (stored.draw == conversation.draw, stored.is_finished))
        candidates.remove(best)
        return best.replies

    def _read(self) -> None:
        data = self._path.read_bytes()
        if data and not data.endswith(b"\n"):  # half a line, as a full disk leaves, would swallow the next
            self._append(b"\n")
        lines = [line for line in data.splitlines() if line.strip()]
        if others := len(lines) - sum(map(self._store, lines)):
            warnings.warn(
                f"{others:,} of the {len(lines):,} lines in {self._path} are not reused: they are damaged, "
                "or have another model, prompt version or sampling setting",
                stacklevel=1,
            )

    def _store(self, text: bytes) -> bool:
        """Keep a line's replies if they can be reused, and say whether they can."""
        try:
            line = json.loads(text)
            prompt = line["messages"][0]["content"]
            replies = [Reply(**reply) for reply in line["replies"]]
            stored = _Stored(line["draw"], replies, line["card"] is not None)
        except (ValueError, LookupError, TypeError):
            return False
        if any(line.get(name) != self._settings.get(name) for name in _REPLIES_DEPEND_ON):
            return False
        if replies:
            self._stored[prompt].append(stored)
        return True

    def _append(self, data: bytes) -> None:
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            with self._path.open("ab") as stream:
                stream.write(data)
        except OSError as error:
            raise AgentError(f"cannot write the transcript: {error}") from None

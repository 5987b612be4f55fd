"""The agent `llm:MODEL`: a language model behind an OpenAI-compatible server."""

import json
import os
import re
from collections import Counter
from collections.abc import Mapping
from functools import cached_property
from inspect import signature
from multiprocessing.pool import ThreadPool
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import numpy as np

from whist_env._support.checks import one_of, real_number, suggestion, whole_number
from whist_env._support.extras import require
from whist_env._support.files import user_path
from whist_env.agents.base import Pace, for_views
from whist_env.cards import NUM_CARDS
from whist_env.engine.legal import recalled
from whist_env.engine.record import Ints, Records
from whist_env.errors import AgentError
from whist_env.rules import RECALLS
from whist_env.text import PROMPT_VERSION, Dialogue, card_text
from whist_env.view import SeatView

if TYPE_CHECKING:
    import openai
else:
    openai = require("openai", "llm")

_KEY_VARIABLE = "OPENAI_API_KEY"
_COUNTERS = ("decisions", "unusable", "requests", "prompt_tokens", "completion_tokens")
_SAMPLING = ("temperature", "top_p", "max_tokens", "max_completion_tokens", "reasoning_effort")
_SHORTEST_KEY = 8  # shorter ones, such as "ollama" or "x", are placeholders that ordinary text contains
_NAMES_ARE_PUBLIC = f"An agent's name appears in results, so put the key in the variable {_KEY_VARIABLE}."


class LanguageModelAgent:
    """Asks a language model for each card that is not forced. Each card is a conversation of its own.

    Args:
        model: The model's name, as the server knows it.
        seed: Seeds the random legal cards that replace unusable replies.
        base_url: The server, such as `http://127.0.0.1:8000/v1`. The default is `$OPENAI_BASE_URL`.
        concurrency: How many requests may be open at once.
        transcript: A file to which each conversation is appended, as one line of JSON.
        recall: `"deal"` shows the model every trick, and `"last_trick"` only the last and the current one.
        key_variable: The environment variable that holds the key. Local servers usually need no key.
        timeout: The seconds to wait for one reply.
        max_retries: How often the client repeats a request that timed out, was rate-limited or failed.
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
        recall: str = "deal",
        key_variable: str = _KEY_VARIABLE,
        timeout: float = 600,
        max_retries: int = 2,
        **sampling: Any,
    ) -> None:
        self._key_variable = str(key_variable)
        # First, so that no later message can quote a key.
        self._check_key(
            str([model, base_url, concurrency, transcript, recall, timeout, max_retries, sampling])
        )
        _check_sampling(sampling)
        if not model.strip() or re.search(r"[,=]|://", model):
            raise AgentError("write a language model as llm:MODEL,base_url=URL, with no comma in a setting")
        one_of("recall", recall, RECALLS)
        self.model, self.recall, self._sampling = model.strip(), recall, sampling
        self.concurrency = whole_number("concurrency", concurrency, 1, 1000)
        self._options: dict[str, Any] = {
            "base_url": _checked_url(base_url),
            "timeout": real_number("timeout", timeout, 0.001, 86_400),
            "max_retries": whole_number("max_retries", max_retries, 0),
        }
        self._transcript = None if transcript is None else user_path(transcript).absolute()
        self._append("")  # a bad path should fail before a request is paid for
        self.details = {"model": self.model, "prompt_version": PROMPT_VERSION, **sampling}
        self.counters = Counter(dict.fromkeys(_COUNTERS, 0))
        self.reseed(seed)

    def __repr__(self) -> str:
        return f"<llm:{self.model}>"

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_client"}  # it holds the key

    def reseed(self, seed: int | None) -> None:
        """Restart the random cards that replace unusable replies.

        Args:
            seed: The new seed, or `None` for a fresh one.
        """
        self._rng = np.random.default_rng(seed)

    def act(self, observation: Mapping[str, Any]) -> Any:
        """Choose legal cards. The tables of a batch are asked concurrently.

        Args:
            observation: The dict for one seat, with `observation` float32[465], or a batch, float32[n, 465].

        Returns:
            A card, or an array of cards, int[n].

        Raises:
            AgentError: If the server cannot be reached, or refuses the request.
        """
        cards = for_views(self._choose, observation, np.arange(NUM_CARDS), recall=None)
        return cards if np.ndim(cards) else int(cards)

    def _choose(self, views: Records) -> Ints:
        seen = map(SeatView.from_record, recalled(views, self.recall))
        dialogues = list(map(Dialogue, seen, self._rng.random(len(views))))
        if unforced := [dialogue for dialogue in dialogues if not dialogue.done]:
            client = self._client
            # Unlike an executor's threads, these do not hold up Ctrl-C or an error until their replies come.
            with ThreadPool(min(self.concurrency, len(unforced))) as pool:
                for dialogue, used in pool.imap_unordered(lambda one: self._talk(client, one), unforced):
                    self.counters.update(used, decisions=1, unusable=int(dialogue.unusable))
                    self._save(dialogue, used)
        return np.array([dialogue.card for dialogue in dialogues], np.int64)

    def _talk(self, client: "openai.OpenAI", dialogue: Dialogue) -> tuple[Dialogue, Counter[str]]:
        used: Counter[str] = Counter()
        while not dialogue.done:
            completion = self._complete(client, dialogue.request)
            choice = completion.choices[0]
            dialogue.hear(self._hidden(_text(choice.message.content)), choice.finish_reason == "length")
            used["requests"] += 1
            for name in ("prompt_tokens", "completion_tokens"):
                used[name] += getattr(completion.usage, name, 0) or 0
        return dialogue, used

    def _complete(self, client: "openai.OpenAI", messages: Any) -> Any:
        try:
            completion = client.chat.completions.create(model=self.model, messages=messages, **self._sampling)
            if (choices := getattr(completion, "choices", None)) and getattr(choices[0], "message", None):
                return completion
            cause = f"did not answer with a chat completion: {completion}"
        except openai.APIConnectionError as error:
            cause = f"cannot be reached: {error} {error.__cause__ or ''}"
        except openai.APIStatusError as error:  # its text leaves out what some servers give as the reason
            key = f"the key in {self._key_variable}{'' if self._key else ', which is not set'}"
            what = key if error.status_code in (401, 403) else f"a request for the model {self.model!r}"
            cause = f"refused {what}, with status {error.status_code}: {error.body}"
        except (openai.OpenAIError, ValueError) as error:
            cause = f"did not answer with a chat completion: {error}"
        # Raised out here so that it is not chained to the client's error, in which a server may echo the key.
        server = client.base_url.netloc.decode()
        raise AgentError(f"the server at {server} {self._hidden(cause)[:1000].strip()}")

    @cached_property
    def _client(self) -> "openai.OpenAI":
        return openai.OpenAI(api_key=self._key or "none", **self._options)

    @property
    def _key(self) -> str:
        return os.environ.get(self._key_variable, "").strip()

    def _hidden(self, text: str) -> str:
        return text.replace(self._key, "[key]") if len(self._key) >= _SHORTEST_KEY else text

    def _check_key(self, settings: str) -> None:
        if self._key_variable != _KEY_VARIABLE and not self._key:
            raise AgentError("key_variable must be the name of an environment variable that is set")
        if not re.fullmatch("[!-~]*", self._key):
            raise AgentError(f"the key in {self._key_variable} has a space or a character that is not ASCII")
        if self._hidden(text := f"{settings} {unquote(settings)}") != text or re.search(r"\bsk-\S{20}", text):
            raise AgentError(f"a key is written in the language model's settings. {_NAMES_ARE_PUBLIC}")

    def _save(self, dialogue: Dialogue, used: Counter[str]) -> None:
        line = {
            "messages": dialogue.messages,
            "card": card_text(dialogue.card),
            "unusable": dialogue.unusable,
        }
        self._append(json.dumps({**self.details, "recall": self.recall, **line, **used}) + "\n")

    def _append(self, line: str) -> None:
        if self._transcript:
            try:
                self._transcript.parent.mkdir(parents=True, exist_ok=True)
                with self._transcript.open("ab") as stream:
                    stream.write(line.encode())
            except OSError as error:
                raise AgentError(f"cannot write the transcript: {error}") from None


def _text(content: object) -> str:
    """A reply's text. Some servers send a list of parts, of which the reasoning is one."""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content if isinstance(part, dict))
    # A reply that was cut off may end in half a character, which could not be sent back.
    return content.encode(errors="replace").decode() if isinstance(content, str) else ""


def _check_sampling(sampling: dict[str, Any]) -> None:
    known = [*list(signature(LanguageModelAgent).parameters)[1:-1], *_SAMPLING]
    for name in sampling.keys() - _SAMPLING:
        secret = re.search("key|token$|secret|password|auth", name, re.IGNORECASE) and "max" not in name
        hint = (
            f" {_NAMES_ARE_PUBLIC}" if secret else f"{suggestion(name, known)} It takes: {', '.join(known)}"
        )
        raise AgentError(f"a language model has no setting {name!r}.{hint}")


def _checked_url(base_url: object) -> str:
    url = str(base_url or os.environ.get("OPENAI_BASE_URL", "")).strip()
    if not url:
        raise AgentError(
            "a language model needs a server, so that nothing is sent where you did not intend: "
            "write llm:MODEL,base_url=URL, or set OPENAI_BASE_URL"
        )
    if re.search("[@?#]", url):
        raise AgentError(f"the server's URL cannot have a password or a query. {_NAMES_ARE_PUBLIC}")
    if not re.fullmatch(r"https?://([\w.-]+|\[[\w:.]+\])(:\d{1,5})?(/\S*)?", url, re.IGNORECASE):
        raise AgentError("the server's URL must have the form http://127.0.0.1:8000/v1 or https://HOST/v1")
    return url.rstrip("/").removesuffix("/chat/completions")

"""Asking a server that has OpenAI's chat completions API, waiting out its failures, and hiding its key."""

import os
import re
import sys
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from multiprocessing.pool import ThreadPool
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote, urlsplit

from whist_env._support.checks import real_number, whole_number
from whist_env._support.extras import require
from whist_env.dialogue import Dialogue
from whist_env.errors import AgentError
from whist_env.view import SeatView

if TYPE_CHECKING:
    import openai
    import tenacity
else:
    openai = require("openai", "llm")
    tenacity = require("tenacity", "llm")

SAMPLING = ("temperature", "top_p", "max_tokens", "max_completion_tokens", "reasoning_effort")
KEY_VARIABLE = "OPENAI_API_KEY"
NAMES_ARE_PUBLIC = f"An agent's name appears in results, so put the key in the variable {KEY_VARIABLE}."
BACKOFF = tenacity.wait_exponential(max=60) + tenacity.wait_random(0, 0.5)  # seconds: 1, 2, 4 and so on

_SHORTEST_KEY = 8  # shorter ones, such as "ollama" or "x", are placeholders that ordinary text contains
_LONGEST_WAIT = 600  # seconds, whatever the server asks for
# Values of `finish_reason`. Any other one means that the reply was cut off.
_NORMAL_ENDINGS = ("", "stop", "eos", "eos_token", "end_turn", "stop_sequence")
_FAILED_ENDINGS = ("error", "network_error", "abort", "insufficient_system_resource")


@dataclass(frozen=True)
class Reply:
    """One answer of the server. `model` is the name that it gave, and `usage` is its own count of tokens."""

    text: str
    reasoning: str
    finish_reason: str
    model: str
    usage: Any


class Conversation(Dialogue):
    """A `Dialogue` that keeps the server's replies, and counts the requests and tokens `paid` for them."""

    def __init__(self, view: SeatView, draw: float) -> None:
        super().__init__(view, draw)
        self.draw = draw
        self.replies: list[Reply] = []
        self.paid: Counter[str] = Counter()

    def add(self, reply: Reply) -> None:
        """Take the reply to `request`."""
        self.replies.append(reply)
        self.hear(reply.text, cut_off=reply.finish_reason not in _NORMAL_ENDINGS)


class ServerError(AgentError):
    """A request failed. It is worth repeating unless its `status` puts the fault in the request itself."""

    def __init__(self, message: str, status: object = None, retry_after: str = "") -> None:
        super().__init__(message)
        self.is_temporary = status not in range(400, 500) or status in (408, 409, 429)
        self.retry_after = min(int(retry_after), _LONGEST_WAIT) if retry_after.isdecimal() else 0


class Server:
    """A server's address and key, and the `fields` that every request has beside its messages."""

    def __init__(
        self, fields: dict[str, Any], base_url: str | None, key: "Key", timeout: float, retries: int
    ) -> None:
        self._fields = fields
        self._url = _checked_url(base_url)
        self._key = key
        self._timeout = real_number("timeout", timeout, 0.001, 86_400)
        self._retries = whole_number("max_retries", retries, 0)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_client"}  # it holds the key

    def close(self) -> None:
        """Close the connections. A later request opens new ones."""
        if "_client" in vars(self):
            self._client.close()
            del self._client

    def ask(self, conversations: Sequence[Conversation], concurrency: int) -> Iterator[Conversation]:
        """Add one reply to each conversation, and yield each as its reply comes.

        After a failure no more is sent. The open requests are paid for, so the error waits for their replies.
        """
        client = self._client
        stopped = threading.Event()
        errors: list[ServerError] = []
        retrying = self._retrying(stopped)

        def attempt(conversation: Conversation) -> Reply | None:
            return None if stopped.is_set() else self._request(client, conversation)

        def ask_one(conversation: Conversation) -> tuple[Conversation, Reply | None]:
            try:
                return conversation, retrying(attempt, conversation)
            except ServerError as error:
                errors.append(error)
                stopped.set()
                return conversation, None

        # Unlike an executor's threads, these do not hold up Ctrl-C until their replies come.
        with ThreadPool(min(concurrency, len(conversations))) as pool:
            try:
                for conversation, reply in pool.imap_unordered(ask_one, conversations):
                    if reply:
                        conversation.add(reply)
                        yield conversation
            finally:
                stopped.set()
        if errors:
            raise errors[0]

    def _retrying(self, stopped: threading.Event) -> "tenacity.Retrying":
        announced = set()  # so that concurrent requests do not all say the same

        def announce(state: Any) -> None:
            if state.attempt_number not in announced:
                announced.add(state.attempt_number)
                plan = f"Retry {state.attempt_number} of {self._retries} in {state.next_action.sleep:.0f} s"
                print(f"{plan}: {state.outcome.exception()}", file=sys.stderr, flush=True)

        def wait(state: Any) -> Any:
            return max(BACKOFF(state), state.outcome.exception().retry_after)

        return tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: getattr(error, "is_temporary", False)),
            stop=tenacity.stop_after_attempt(self._retries + 1),
            wait=wait,
            sleep=stopped.wait,  # type: ignore[arg-type]
            before_sleep=announce,
            reraise=True,
        )

    def _request(self, client: "openai.OpenAI", conversation: Conversation) -> Reply:
        fields = {**self._fields, "messages": conversation.request}
        try:
            body = client.post("/chat/completions", body=fields, cast_to=object)
        except openai.APIConnectionError as error:
            failure = self._error(f"cannot be reached: {error} {error.__cause__ or ''}")
        except openai.APIStatusError as error:  # its text leaves out what some servers give as the reason
            refused = f"a request for the model {fields['model']!r}"
            if error.status_code in (401, 403):
                refused = str(self._key)
            cause = f"refused {refused}, with status {error.status_code}: {error.body}"
            failure = self._error(cause, error.status_code, error.response.headers.get("Retry-After", ""))
        except (openai.OpenAIError, ValueError) as error:
            failure = self._error(f"did not answer with a chat completion: {error}")
        else:
            if isinstance(body, dict):
                conversation.paid.update(tokens_in(body.get("usage")))  # a failure may be charged for too
            reply = self._reply(body)
            conversation.paid["requests"] += 1
            return reply
        raise failure  # out here, so that it is not chained to an error in which the server echoes the key

    def _reply(self, body: Any) -> Reply:
        """Read an answer with status 200, which is also how gateways report some of their failures."""
        status = None
        match body:
            case {"error": {"code": status}} | {"choices": [{"error": {"code": status}}, *_]}:
                pass
            case {"choices": [{"message": dict(message)} as choice, *_]}:
                ending = str(choice.get("finish_reason") or "").lower()
                if not (body.get("error") or choice.get("error") or ending in _FAILED_ENDINGS):
                    content = message.get("content")
                    reasoning = message.get("reasoning_content") or message.get("reasoning")
                    if isinstance(content, list):
                        reasoning = reasoning or _text(content, "thinking")
                    return Reply(
                        text=self._key.hidden(_text(content)),
                        reasoning=self._key.hidden(_text(reasoning)),
                        finish_reason=ending,
                        model=self._key.hidden(str(body.get("model") or "")),
                        usage=body.get("usage"),
                    )
        raise self._error(f"did not answer with a chat completion: {body}", status)

    def _error(self, cause: str, status: object = None, retry_after: str = "") -> ServerError:
        host = urlsplit(self._url).netloc
        cause = self._key.hidden(cause)[:1000].strip()
        return ServerError(f"the server at {host} {cause}", status, retry_after)

    @cached_property
    def _client(self) -> "openai.OpenAI":
        # The client's own retries are silent, and miss the failures that come with status 200.
        key = self._key.value or "none"
        return openai.OpenAI(api_key=key, base_url=self._url, timeout=self._timeout, max_retries=0)


class Key:
    """The key in an environment variable. It is read when it is needed, and so is never pickled."""

    def __init__(self, variable: str) -> None:
        self._variable = str(variable)
        if self._variable != KEY_VARIABLE and not self.value:
            raise AgentError("key_variable must be the name of an environment variable that is set")
        if not re.fullmatch("[!-~]*", self.value):
            raise AgentError(f"{self} has a space or a character that is not ASCII")

    def __str__(self) -> str:
        return f"the key in {self._variable}{'' if self.value else ', which is not set'}"

    @property
    def value(self) -> str:
        """The key, or nothing."""
        return os.environ.get(self._variable, "").strip()

    def hidden(self, text: str) -> str:
        """The text with `[key]` in place of the key."""
        return text.replace(self.value, "[key]") if len(self.value) >= _SHORTEST_KEY else text

    def refuse_in(self, settings: str) -> None:
        """Raise if this key, or anything that looks like a key, is written in the settings."""
        text = f"{settings} {unquote(settings)}"
        if self.hidden(text) != text or re.search(r"\bsk-\S{20}|api.?key':", text):
            raise AgentError(f"a key is written in the language model's settings. {NAMES_ARE_PUBLIC}")


def tokens_in(usage: Any) -> dict[str, int]:
    """The tokens in a reply's `usage`. Some servers count reasoning only in the total."""
    usage = usage if isinstance(usage, dict) else {}
    prompt, completion, total = (
        usage.get(f"{kind}_tokens") or 0 for kind in ("prompt", "completion", "total")
    )
    return {"prompt_tokens": prompt, "completion_tokens": max(completion, total - prompt)}


def _text(content: object, kind: str = "text") -> str:
    """The text of a message. Some servers send a list of parts, each of the `kind` "text" or "thinking"."""
    if isinstance(content, list):
        return "".join(_text(part.get(kind)) for part in content if isinstance(part, dict))
    # A reply that was cut off may end in half a character, which could not be sent back.
    return content.encode(errors="replace").decode() if isinstance(content, str) else ""


def _checked_url(base_url: object) -> str:
    url = str(base_url or os.environ.get("OPENAI_BASE_URL", "")).strip()
    if not url:
        raise AgentError(
            "a language model needs a server, so that nothing is sent where you did not intend: "
            "write llm:MODEL,base_url=URL, or set OPENAI_BASE_URL"
        )
    if re.search("[@?#]", url):
        raise AgentError(f"the server's URL cannot have a password or a query. {NAMES_ARE_PUBLIC}")
    if not re.fullmatch(r"https?://([\w.-]+|\[[\w:.]+\])(:\d{1,5})?(/\S*)?", url, re.IGNORECASE):
        raise AgentError("the server's URL must have the form http://127.0.0.1:8000/v1 or https://HOST/v1")
    return url.rstrip("/").removesuffix("/chat/completions")

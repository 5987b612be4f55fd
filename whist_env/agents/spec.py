"""From a name to an agent. `networks.names` splits a name from its settings."""

import hashlib
import inspect
import os
import re
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from whist_env._support.checks import suggestion, whole_number
from whist_env._support.extras import import_factory, import_reference
from whist_env.agents import partners
from whist_env.agents.base import Agent, AgentWithMemory
from whist_env.errors import AgentError
from whist_env.networks import names

if TYPE_CHECKING:
    from whist_env.networks.checkpoint import Checkpoint

AgentLike: TypeAlias = str | os.PathLike[str] | Agent | AgentWithMemory

# Factories are named by text, so that only the agents that need torch or a solver import them.
_PLAIN = {
    "random": "whist_env.agents.base:RandomAgent",
    "heuristic-v1": "whist_env.agents.heuristic:HeuristicAgent",
    "oracle": "whist_env.agents.solver:OracleAgent",
    **partners.RULE_PLAYERS,
}
# The factory of `family:argument` takes the argument first.
_FAMILIES = {
    "pimc": "whist_env.agents.pimc:PimcAgent",
    "search": "whist_env.agents.search:SearchAgent",
    "openspiel": "whist_env.openspiel:load_bot",
    "llm": "whist_env.agents.llm:LanguageModelAgent",
}
_NETWORK = "whist_env.agents.network:network_agent"
_ONNX = "whist_env.agents.onnx:onnx_agent"
_SB3 = "whist_env.agents.sb3:sb3_agent"

# A plain name may move to a later version. A versioned name never changes its play.
LATEST = {"heuristic": "heuristic-v1", **names.LATEST}
BUILT_IN = (*_PLAIN, *LATEST, *names.FOLDERS)

_USERS_FACTORY = re.compile(r"[A-Za-z_][\w.]*:[A-Za-z_][\w.]*")


@dataclass(frozen=True, eq=False)
class Spec:
    """A parsed name. It holds the contents of the files that the name pointed to, so it never changes.

    Attributes:
        name: The name without its settings.
        factory: What makes the agent, as `module:attribute`.
        arguments: The factory's leading arguments, such as a checkpoint.
        settings: The factory's keywords.
        fixed_name: The whole name with `champion` written as `champion-v3`, and likewise for the others.
        runs_code: Whether loading it runs code that is not this package's.
        checkpoint: The checkpoint behind the name, if there is one. For search, it is the one searched over.
        digest: The SHA-256 of the weights or of the model's file, if there is one.
    """

    name: str
    factory: str
    arguments: tuple[Any, ...] = field(default=(), repr=False)
    settings: Mapping[str, Any] = field(default_factory=dict)
    fixed_name: str = ""
    runs_code: bool = False
    checkpoint: "Checkpoint | None" = None
    digest: str | None = None

    @classmethod
    def parse(cls, given: str | os.PathLike[str], **settings: Any) -> "Spec":
        """Parse a name, and read the files that it points to. This imports and runs none of a user's code."""
        text = os.fspath(given)
        name, written = names.parse_name(text)
        found = _find(name, written | settings)
        runs_code = found.runs_code or found.settings.get("trust") is True
        return replace(found, fixed_name=(found.fixed_name or name) + text[len(name) :], runs_code=runs_code)

    def load(self, seed: int | None = 0) -> Any:
        """Make a new instance of the agent."""
        is_users_factory = self.factory == self.name
        factory = import_factory(self.factory) if is_users_factory else import_reference(self.factory)
        signature = inspect.signature(factory)
        keywords = dict(self.settings)
        if seed is not None:
            seed = whole_number("seed", seed, 0)
        if any(one.name == "seed" or one.kind is one.VAR_KEYWORD for one in signature.parameters.values()):
            keywords = {"seed": seed, **keywords}
        try:
            signature.bind(*self.arguments, **keywords)
        except TypeError as error:
            takes = ", ".join(list(signature.parameters)[len(self.arguments) :]) or "nothing"
            given = ", ".join(keywords) or "no settings"
            raise AgentError(f"cannot call {self.name!r} with {given}: {error}. It takes: {takes}") from None
        return _checked(factory(*self.arguments, **keywords), f"what {self.name!r} returned")


def load_agent(agent: AgentLike, seed: int | None = 0, **settings: Any) -> Any:
    """Load an agent by name.

    Loading a Stable-Baselines3 zip or a `module:factory` runs its code. So does a checkpoint of your own
    network class, which therefore opens only with `trust=True`.

    Args:
        agent: A built-in name such as `"champion"`, the path of a run folder or of a model file, an `hf://`
            address, or `"module:factory"`. Settings may follow it, as in `"champion,temperature=1"`.
            An object that has an `act` method is returned as it is.
        seed: The seed of the agent's random choices, or `None` for an unpredictable one.
        **settings: The agent's settings, such as `temperature=1`.

    Returns:
        An `Agent`, or an `AgentWithMemory` if it has the method `initial_memory`.

    Raises:
        AgentError: Nothing has this name, or it does not take these settings.
    """
    if isinstance(agent, str | os.PathLike):
        return Spec.parse(agent, **settings).load(seed)
    if settings:
        raise AgentError(f"settings ({', '.join(settings)}) go with a name, not with an agent object")
    return _checked(agent, repr(agent))


def _find(name: str, settings: dict[str, Any]) -> Spec:
    fixed = LATEST.get(name, name)
    family, colon, argument = name.partition(":")
    if fixed in _PLAIN:
        return Spec(name, _PLAIN[fixed], (), settings, fixed)
    if fixed in names.FOLDERS:
        return replace(_spec_from_checkpoint(name, fixed, settings), fixed_name=fixed)
    if colon and family == "search":
        inner = Spec.parse(argument, **{key: settings[key] for key in ("aim", "trust") if key in settings})
        own = {key: value for key, value in settings.items() if key not in inner.settings}
        return replace(
            inner,
            name=name,
            factory=_FAMILIES[family],
            arguments=(inner,),
            settings=own,
            fixed_name=f"search:{inner.fixed_name}",
        )
    if colon and family == "llm" and "seed" in settings:  # the seed of `load` is never sent to a server
        settings = {**settings, "server_seed": settings["seed"]}
    if colon and family in _FAMILIES:
        is_users_bot = family == "openspiel" and ":" in argument
        return Spec(name, _FAMILIES[family], (argument,), settings, runs_code=is_users_bot)
    if name.startswith(names.HUB_PREFIX):
        return _spec_from_file(name, names.fetch(name), settings)
    if path := names.existing_path(name):
        return _spec_from_file(name, path, settings)
    if _USERS_FACTORY.fullmatch(name):
        return Spec(name, name, (), settings, runs_code=True)
    known = (*BUILT_IN, "pimc:20", "search:champion", "openspiel:ismcts")
    listed = ", ".join(name for name in known if name not in partners.PARTNERS)
    raise AgentError(
        f"no agent or file is named {name!r}.{suggestion(name, known)} Use a built-in ({listed}), "
        "a run folder, a .safetensors or .onnx file, a Stable-Baselines3 zip, or module:factory."
    )


def _spec_from_file(name: str, path: Path, settings: dict[str, Any]) -> Spec:
    if path.suffix.lower() == ".onnx":
        from whist_env.agents.onnx import read_onnx

        data = read_onnx(path)
        return Spec(name, _ONNX, (data, name), settings, digest=hashlib.sha256(data).hexdigest())
    if not _is_sb3_zip(path):
        return _spec_from_checkpoint(name, path, settings)
    if settings.pop("trust", None) is not True and name.startswith(names.HUB_PREFIX):
        raise AgentError(
            f"{name} is a Stable-Baselines3 zip, and opening one runs the code in it. "
            f"If you trust it, pass trust=True, or write {name},trust=true"
        )
    data = path.read_bytes()
    return Spec(name, _SB3, (data, name), settings, runs_code=True, digest=hashlib.sha256(data).hexdigest())


def _spec_from_checkpoint(name: str, source: str | Path, settings: dict[str, Any]) -> Spec:
    from whist_env.networks.checkpoint import read_checkpoint  # pydantic is slow to import

    checkpoint = replace(read_checkpoint(source), name=name)
    return Spec(name, _NETWORK, (checkpoint,), settings, checkpoint=checkpoint, digest=checkpoint.digest)


def _is_sb3_zip(path: Path) -> bool:
    """SB3 saves under any suffix. A zip runs code, so none may pass under the suffixes of our own files."""
    if (suffix := path.suffix.lower()) in (".zip", ".json", ".safetensors"):
        return suffix == ".zip"
    try:
        with zipfile.ZipFile(path) as archive:
            return "policy.pth" in archive.namelist()
    except (OSError, zipfile.BadZipFile):
        return False


def _checked(agent: Any, description: str) -> Any:
    if isinstance(agent, type) or not isinstance(agent, Agent):
        raise AgentError(f"{description} is not an agent: expected a name, or an object with an act method")
    return agent

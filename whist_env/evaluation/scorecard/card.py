"""The scorecard as a whole: its JSON and its report."""

import json
import os
from typing import Self

from pydantic import BaseModel, ValidationError

from whist_env._support.files import user_path
from whist_env.errors import InvalidInputError
from whist_env.evaluation.report.html import Reported
from whist_env.evaluation.report.layout import Block, Note, Report
from whist_env.evaluation.scorecard.model import TRACKS, Entry, Rating
from whist_env.evaluation.scorecard.report import INTRODUCTIONS, entry_blocks, rating_blocks

SCORECARD_FORMAT = 1


class Scorecard(Reported, BaseModel):
    """The result of `run_benchmark`: one track, for one agent or several.

    Attributes:
        track: `deal`, `game`, `teamwork` or `conventions`.
        complete: False if the measurement was interrupted.
        agents: Each agent's figures, in the order given.
        standings: The ratings and the cross-table, best first. Only several agents on the track `deal`
            have them.
        notes: What a reader should know, such as a part that was left out.
    """

    format_version: int = SCORECARD_FORMAT
    package_version: str
    deal_set: str
    track: str = "deal"
    complete: bool = False
    agents: list[Entry]
    standings: list[Rating] = []
    notes: list[str] = []

    def __repr__(self) -> str:
        names = ", ".join(entry.label for entry in self.agents)
        return f"<Scorecard of {names}: track {self.track}{', interrupted' * (not self.complete)}>"

    def to_json(self) -> str:
        """Write the scorecard as JSON.

        Returns:
            The text that `whist benchmark --json` prints, and that `Scorecard.read` opens.
        """
        others = {part for track, parts in TRACKS.items() if track != self.track for part in parts}
        return json.dumps(self.model_dump(exclude={"agents": {"__all__": others}}), indent=1)

    def report(self) -> Report:
        """The notes, the ratings if there are any, and then each agent's figures."""
        blocks: list[Block] = [*map(Note, self.notes), INTRODUCTIONS[self.track]]
        if self.track == "game" and self.package_version.startswith("0.1."):
            blocks.append(Note("In this version, every network played with aim=game unless it names an aim."))
        if self.standings:
            blocks += rating_blocks(self.standings)
        blocks += [block for entry in self.agents if entry.is_begun for block in entry_blocks(entry)]
        subtitle = f"{self.track} track, {self.deal_set}, whist-env {self.package_version}"
        return Report("Whist scorecard", subtitle, blocks)

    @classmethod
    def read(cls, path: str | os.PathLike[str]) -> Self:
        """Open a stored scorecard.

        Args:
            path: A file of JSON from `whist benchmark --json` or `to_json`, of any release.

        Returns:
            The scorecard.
        """
        try:
            stored = json.loads(user_path(path).read_bytes())
        except (ValueError, RecursionError) as error:
            raise InvalidInputError(f"{path} is not JSON: {error}") from None
        version = stored.get("format_version") if isinstance(stored, dict) else None
        if not isinstance(version, int):
            raise InvalidInputError(f"{path} is not a scorecard: it has no format_version")
        if version > SCORECARD_FORMAT:
            raise InvalidInputError(f"{path} has format_version {version}: upgrade whist-env to read it")
        try:
            return cls.model_validate(stored)
        except ValidationError as error:
            fault = error.errors()[0]
            where = ".".join(map(str, fault["loc"]))
            raise InvalidInputError(f"{path} is not a scorecard: {where}: {fault['msg']}") from None

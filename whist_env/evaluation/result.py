"""What the results of all measurements share: their JSON, their CSV table and their report."""

import csv
import io
import json
import re
from abc import abstractmethod
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from pydantic import BaseModel, field_serializer, model_validator

from whist_env.agents.spec import BUILT_IN
from whist_env.cards import NUM_RANKS
from whist_env.evaluation.layout import Block, Note, Report, counted, typeset
from whist_env.rules import Rules

# The rule options that change the game. The others concern only what a learner is paid and shown.
GAME_OPTIONS = ("episode", "honours", "points_to_win", "trump", "version", "ranks")

# Text that a spreadsheet would take for a formula, a number, a truth value or a date.
_NOT_TEXT = re.compile(
    r"[\s=+@-]|[.($]?\d|(true|false)$|(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ /-]?\d+$",
    re.IGNORECASE,
)


class Result(BaseModel):
    """What every measurement returns, from a match to a scorecard.

    Attributes:
        rules: The rule options that it was measured under.
        complete: False if it was stopped early. It then holds what had finished.
        notes: What could mislead a reader.
    """

    format_version: int = 1
    rules: Rules = Rules()
    complete: bool = True
    notes: list[str] = []

    def __str__(self) -> str:
        return repr(self)

    def to_dict(self) -> dict[str, Any]:
        """Convert the result to JSON values.

        Returns:
            What its command prints with `--json`.
        """
        return self.model_dump(mode="json")

    def to_json(self, indent: int | None = None) -> str:
        """Write the result as JSON.

        Args:
            indent: The spaces for each level. By default, the text is one line.

        Returns:
            The text of `to_dict()`.
        """
        return json.dumps(self.to_dict(), indent=indent)

    def to_csv(self) -> str:
        """Write the result's main table as CSV.

        A figure's interval is in the columns `NAME_low` and `NAME_high`. Every row also has `rules`,
        `complete` and `random_cards`, the cards of any player that were illegal or unusable and so drawn at
        random. A name that a spreadsheet would not take for text gets an apostrophe before it.

        Returns:
            The text that its command writes with `--csv`.
        """
        counters = [player.get("counters", {}) for player in self._described_players()]
        random_cards = sum(one.get("unusable", 0) + one.get("illegal_cards", 0) for one in counters)
        shared = {"rules": self._rules_text(), "complete": self.complete, "random_cards": random_cards}
        rows = [_csv_cells(row | shared) for row in self._rows()]
        text = io.StringIO()
        writer = csv.DictWriter(text, list(dict.fromkeys(name for row in rows for name in row)))
        writer.writeheader()
        writer.writerows(rows)
        return text.getvalue()

    def to_html(self) -> str:
        """Write the report as a web page.

        Returns:
            HTML that holds its own styles and plots, and has no script.
        """
        return _rendered(self.report(), whole_page=True)

    def report(self) -> Report:
        """Lay the result out for people.

        Returns:
            The headings, paragraphs, tables and plots that the terminal, the page and a notebook show.
        """
        title, subtitle = self._titles()
        remarks = [remark for player in self._described_players() for remark in _remarks_on(player)]
        blocks = [f"Rules: {self._rules_text()}.", *map(Note, self.notes), *remarks, *self._blocks()]
        return Report(title, subtitle, blocks)

    @abstractmethod
    def _titles(self) -> tuple[str, str]:
        """The report's title and subtitle."""

    @abstractmethod
    def _blocks(self) -> Iterable[Block]:
        """The report, after its rules, its notes and the remarks on its players."""

    @abstractmethod
    def _rows(self) -> Iterable[dict[str, Any]]:
        """The main table, with the keys of the JSON."""

    @abstractmethod
    def _described_players(self) -> Iterable[Mapping[str, Any]]:
        """Each player once, opponents included, as `Player.to_dict` describes it."""

    def _rules_text(self) -> str:
        return rules_text(self.rules)

    def _repr_html_(self) -> str:
        return _rendered(self.report(), whole_page=False)

    @field_serializer("rules")
    def _game_options(self, rules: Rules) -> dict[str, Any]:
        options = {name: getattr(rules, name) for name in GAME_OPTIONS}
        if rules.ranks == NUM_RANKS:
            del options["ranks"]
        return options

    @model_validator(mode="before")
    @classmethod
    def _with_rules(cls, fields: Any) -> Any:
        """Stored JSON may give only the size of the pack, if all the other rules were the defaults."""
        if isinstance(fields, dict) and "ranks" in fields:
            return {"rules": {"ranks": fields["ranks"]}} | fields
        return fields


def rules_text(rules: Rules) -> str:
    """`single deals, turned-up trumps, no honours, 13 ranks`."""
    episodes = {
        "deal": "single deals",
        "game": f"games to {rules.points_to_win}",
        "rubber": f"rubbers of games to {rules.points_to_win}",
    }
    names = {"turn_up": "turned-up trumps", "NT": "no trumps"}
    rotation = [rules.trump] if isinstance(rules.trump, str) else rules.trump
    trumps = " then ".join(names.get(trump, f"trump {trump}") for trump in rotation)
    honours = "honours" if rules.honours else "no honours"
    return f"{episodes[rules.episode]}, {trumps}, {honours}, {rules.ranks} ranks"


def facts_text(facts: Mapping[str, Any]) -> str:
    """`requests 3, prompt tokens 300`."""
    return ", ".join(f"{key.replace('_', ' ')} {value}" for key, value in facts.items())


def _remarks_on(player: Mapping[str, Any]) -> Iterator[Block]:
    name = player["name"]
    counters = Counter[str](player.get("counters", {}))
    if "weights" in player and name not in BUILT_IN:
        yield f"{name} played with the weights {player['weights'][:8]}."
    if player["recall"] != "deal":
        yield f"{name} was shown only the last trick and the current one."
    if illegal := counters.pop("illegal_cards", 0):
        yield Note(f"{name} chose {counted(illegal, 'illegal card')}. Random legal ones were played.")
    if "unusable" in counters and (decisions := counters.pop("decisions", 0)):
        unusable = counters.pop("unusable")
        text = f"{name} gave no usable reply in {unusable:,} of {counted(decisions, 'decision')}"
        yield Note(f"{text} ({unusable / decisions:.1%}), where a random legal card was played.")
    if facts := {**counters, **player.get("details", {})}:
        yield f"{name}: {facts_text(facts)}."


def _csv_cells(row: Mapping[str, Any]) -> dict[str, Any]:
    cells = {}
    for key, value in row.items():
        if key.endswith("_ci95"):
            figure = key.removesuffix("_ci95")
            cells[f"{figure}_low"], cells[f"{figure}_high"] = value or (None, None)
        elif isinstance(value, str) and _NOT_TEXT.match(value):
            cells[key] = f"'{value}"
        else:
            cells[key] = value
    return cells


def _rendered(report: Report, whole_page: bool) -> str:
    """The template escapes every value, and the page loads nothing and runs nothing."""
    # Both are slow to import, and most programs never render a report.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from whist_env.evaluation.charts import image_source

    loader = PackageLoader(__package__, ".")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    filters: dict[str, Any] = {
        "image": image_source,
        "typeset": typeset,
        "kind": lambda block: type(block).__name__,
    }
    templates.filters.update(filters)
    return templates.get_template("report.html").render(report=report, whole_page=whole_page)

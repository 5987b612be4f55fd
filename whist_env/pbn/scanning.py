"""From PBN text to records of tags. Every pattern here takes time linear in the text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from whist_env.pbn.errors import Fault

PLAYER_TAGS = ("north", "east", "south", "west")
_GAME_TAGS = frozenset(
    ("deal", "dealer", "declarer", "contract", "result", "play", "turnup", "whistrules", "whistscore")
)
_KEPT_TAGS = _GAME_TAGS | {"event", "board", *PLAYER_TAGS}

_TOKEN = r"""
    (?P<tag>\[\s*+(?P<name>\w++)\s*+["“](?P<value>(?:[^"\\\n]|\\.)*+(?="\s*+\])|.*?)["”]\s*+\])
  | (?P<gap>\n(?:[^\S\n]*+(?=\n)))
  | (?P<comment>^%.*|;.*|COMMENT)
  | (?P<broken>\[\s*+(?P<broken_name>\w*+(?=\s*+["“]))?.*)
  | (?P<open>\{)
  | (?P<text>(?:"[^"\n]*+"|[^\[{;\n])++)
"""
_WITH_BRACES = re.compile(_TOKEN.replace("COMMENT", r"\{[^}]*+\}"), re.VERBOSE | re.MULTILINE)
# Once one brace is found unclosed, so are all later ones, and none needs another search to the end.
_WITHOUT_BRACES = re.compile(_TOKEN.replace("COMMENT", r"\{.*"), re.VERBOSE | re.MULTILINE)
_TRICK_ROW = re.compile(r"\s*+(?:[SHDC](?:10|[2-9TJQKA])|-++)(?!\w)", re.IGNORECASE)


class Line(NamedTuple):
    """A tag's value or a row of its section, with its line number."""

    number: int
    text: str


@dataclass(slots=True)
class Record:
    """The tags that Whist needs from one game, by lower-case name, and the rows of its `Play` section."""

    line: int
    tags: dict[str, Line] = field(default_factory=dict)
    rows: list[Line] = field(default_factory=list)
    fault: Fault | None = None

    def value(self, name: str) -> str:
        """The tag's value; empty if it is missing or unknown."""
        text = self.tags[name].text if name in self.tags else ""
        return "" if text in ("?", "-") else text

    def line_of(self, name: str) -> int:
        return self.tags[name].number if name in self.tags else self.line


def scan(text: str) -> Iterator[Record]:
    """The records of a file. One ends at an empty line, or where a tag comes a second time."""
    record, section, ended = None, "", True
    for line, token in _tokens(text):
        kind = token.lastgroup
        if kind == "gap":
            ended = True
        elif kind == "text":
            if record and section == "play" and (not ended or _TRICK_ROW.match(token[0])):
                record.rows.append(Line(line, token[0]))
        else:
            section = (token["name"] or token["broken_name"] or "").lower()
            if record is None or ended or section in record.tags:
                if record:
                    yield record
                record, ended = Record(line), False
            _note(record, line, section, token)
    if record:
        yield record


def _note(record: Record, line: int, name: str, token: re.Match[str]) -> None:
    if token.lastgroup == "tag":
        if name in _KEPT_TAGS:
            record.tags[name] = Line(line, token["value"].strip())
    elif token.lastgroup == "open":
        record.fault = Fault(line, "a comment opens with { and is never closed")
    elif not name or name in _GAME_TAGS:
        record.fault = record.fault or Fault(line, f'a tag is written [Name "value"], not {token[0]!r}')


def _tokens(text: str) -> Iterator[tuple[int, re.Match[str]]]:
    """Each token but the comments, with its line number."""
    line, counted = 1, 0
    for pattern in (_WITH_BRACES, _WITHOUT_BRACES):
        for token in pattern.finditer(text, counted):
            if token.lastgroup != "comment":
                line += text.count("\n", counted, token.start())
                counted = token.start()
                yield line, token
                if token.lastgroup == "open":
                    break
        else:
            return

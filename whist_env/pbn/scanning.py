"""From PBN text to records of tags, with what each inherits. Every pattern takes time linear in the text."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

PLAYER_TAGS = ("north", "east", "south", "west")
_BOARD_TAGS = ("board", "deal", "dealer", "whistrules", "whistscore", "whistgames")  # the same at every table
_TABLE_TAGS = ("declarer", "contract", "play")
_GAME_TAGS = frozenset((*_BOARD_TAGS, *_TABLE_TAGS, "result", "turnup", "whistturnup")) - {"board"}
KEPT_TAGS = _GAME_TAGS | {"event", "board", "auction", *PLAYER_TAGS}

_TOKEN = r"""
    (?P<tag>\[\s*+(?P<name>\w++)\s*+["“](?P<value>(?:[^"\\\n]|\\.)*+(?="\s*+\])|.*?)["”]\s*+\])
  | (?P<gap>\n(?:[^\S\n]*+(?=\n)))
  | (?P<comment>^%.*|;.*|COMMENT)
  | (?P<broken>\[\s*+(?P<broken_name>\w*+)(?P<rest>(?=\s*+["“]).*|[^\[\]\n]*+\]?))
  | (?P<open>\{)
  | (?P<text>(?:"[^"\n]*+"|[^\[{;\n])++)
"""
_WITH_BRACES = re.compile(_TOKEN.replace("COMMENT", r"\{[^}]*+\}"), re.VERBOSE | re.MULTILINE)
# Once one brace is found unclosed, so are all later ones, and none needs another search to the end.
_WITHOUT_BRACES = re.compile(_TOKEN.replace("COMMENT", r"\{.*"), re.VERBOSE | re.MULTILINE)
_TRICK_ROW = re.compile(r"\s*+(?:[SHDC](?:10|[2-9TJQKA])|-++|\+)(?!\w)", re.IGNORECASE)
_AROUND_A_VALUE = " \t:=\"'“”\u2018\u2019"


class Fault(Exception):
    """Why one board cannot be used. The reader turns it into a `PbnWarning` or a `PbnError`."""

    def __init__(self, line: int, reason: str) -> None:
        super().__init__(reason)
        self.line, self.reason = line, reason


class Line(NamedTuple):
    """A tag's value, a row of its section or a lapse, with its line number."""

    number: int
    text: str


@dataclass(slots=True)
class Record:
    """The tags that Whist needs from one game, by lower-case name, and the rows of its sections.

    A `fault` leaves the record out. A lapse breaks the standard, but leaves only one meaning.
    """

    line: int
    tags: dict[str, Line] = field(default_factory=dict)
    rows: list[Line] = field(default_factory=list)  # of the play
    calls: list[Line] = field(default_factory=list)  # of the auction
    lapses: list[Line] = field(default_factory=list)
    fault: Fault | None = None

    def value(self, name: str) -> str:
        """The tag's value; empty if it is missing or unknown."""
        text = self.tags[name].text if name in self.tags else ""
        return "" if text in ("?", "-") else text

    def line_of(self, name: str) -> int:
        return self.tags[name].number if name in self.tags else self.line


def scan(text: str) -> Iterator[Record]:
    """The records of a file, with `#`, `##text` and what a second table leaves out filled in."""
    latest: dict[str, str] = {}
    defaults: dict[str, str] = {}
    tables = _FirstTables()
    for record in _joined(_pieces(text)):
        repeats_deal = record.value("deal") == "#"
        _repeat_values(record, latest, defaults)
        tables.complete(record, repeats_deal)
        yield record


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


def _pieces(text: str) -> Iterator[tuple[Record, bool]]:
    """Each run of tags up to an empty line or a repeated tag, and whether an empty line came before it."""
    record, section, ended, apart = None, "", True, True
    for line, token in _tokens(text):
        kind = token.lastgroup
        if kind == "gap":
            ended = True
        elif kind == "text":
            if record and section == "play" and (not ended or _TRICK_ROW.match(token[0])):
                record.rows.append(Line(line, token[0]))
            elif record and section == "auction" and not ended:
                record.calls.append(Line(line, token[0]))
        else:
            section = (token["name"] or token["broken_name"] or "").lower()
            if record is None or ended or section in record.tags:
                if record:
                    yield record, apart
                record, ended, apart = Record(line), False, ended
            _note(record, line, section, token)
    if record:
        yield record, apart


def _note(record: Record, line: int, name: str, token: re.Match[str]) -> None:
    if token.lastgroup == "tag":
        if name in KEPT_TAGS:
            record.tags[name] = Line(line, token["value"].strip())
    elif token.lastgroup == "open":
        record.fault = Fault(line, "a comment opens with { and is never closed")
    else:
        rest = token["rest"].strip()
        closed = rest.endswith("]") and "[" not in rest
        if not name or (name in _GAME_TAGS and not closed):
            record.fault = record.fault or Fault(line, f'a tag is written [Name "value"], not {token[0]!r}')
            return
        if name in KEPT_TAGS and closed:
            record.tags[name] = Line(line, rest[:-1].strip(_AROUND_A_VALUE))
        if name in _GAME_TAGS or not rest.startswith(('"', "“")):
            record.lapses.append(Line(line, 'a tag is not written [Name "value"]'))


def _joined(pieces: Iterable[tuple[Record, bool]]) -> Iterator[Record]:
    """The standard ignores a repeated tag, so its piece joins the record, unless it is plainly another."""
    record = None
    for piece, apart in pieces:
        if record is None or apart or _is_another(record, piece):
            if record:
                yield record
            record = piece
            continue
        if "deal" in record.tags and piece.value("deal") not in ("", record.value("deal")):
            record.lapses.append(Line(piece.line_of("deal"), "a second Deal in one record is ignored"))
        record.rows = record.rows if "play" in record.tags else piece.rows
        record.calls = record.calls if "auction" in record.tags else piece.calls
        record.tags, record.fault = piece.tags | record.tags, record.fault or piece.fault
        record.lapses += piece.lapses
    if record:
        yield record


def _is_another(record: Record, piece: Record) -> bool:
    """Whether only the empty line between two games is missing."""
    repeated = record.tags.keys() & piece.tags.keys()
    differs = any(record.value(name) != piece.value(name) for name in repeated - {"event"})
    return (
        len(repeated) >= min(2, len(record.tags))
        and not piece.tags.keys().isdisjoint(("board", "deal", "play"))
        and (differs or bool(record.rows and piece.rows))
    )


def _repeat_values(record: Record, latest: dict[str, str], defaults: dict[str, str]) -> None:
    for name, (line, text) in record.tags.items():
        if text.startswith("##"):
            text = defaults[name] = text[2:].strip()
            record.tags[name] = Line(line, text)
        elif text == "#":
            text = latest.get(name, "")
            record.tags[name] = Line(line, text)
        latest[name] = text
    for name, text in defaults.items():
        record.tags.setdefault(name, Line(record.line, text))


class _FirstTables:
    """The latest record with a deal of its own, for each board number, and under "" for all of them."""

    def __init__(self) -> None:
        self._values: dict[str, dict[str, str]] = {}
        self._just_read = False  # the last record was a table of the latest deal

    def complete(self, record: Record, repeats_deal: bool) -> None:
        """Remember a first table, or give a later one what it leaves out."""
        board, follows = record.value("board"), self._just_read
        first = self._values.get(board)
        if first and repeats_deal and first["deal"] == record.value("deal"):
            _inherit(record, first)
        elif record.value("deal"):
            names = (*_BOARD_TAGS, *_TABLE_TAGS, "turnup")
            self._values[board] = self._values[""] = {name: record.value(name) for name in names}
        elif record.fault:  # its own deal may be what is broken, and an older one must not stand in
            self._values.pop(board, None)
            self._values.pop("", None)
        elif first and "deal" not in record.tags:
            if board or record.rows:
                _inherit(record, first)
            elif follows and record.value("contract"):
                _inherit(record, first)
                lapse = "a table without Deal or Board has the deal before it"
                record.lapses.append(Line(record.line, lapse))
        self._just_read = "" in self._values and self._values[""]["deal"] == record.value("deal")


def _inherit(record: Record, first: dict[str, str]) -> None:
    """The names, the play and the result are a table's own, and so is the trump if it has its own bidding."""
    names = list(_BOARD_TAGS)
    given = [name for name in _TABLE_TAGS if record.value(name) and first[name]]
    names_no_trump = record.tags.keys().isdisjoint(("contract", "turnup"))
    if not record.calls and all(record.value(name).upper() == first[name].upper() for name in given):
        if first["turnup"]:
            names.append("turnup")
        elif given and record.rows and first["contract"] and names_no_trump:
            names += ["declarer", "contract"]
            record.lapses.append(Line(record.line, "a second table without Contract has the first one's"))
    for name in names:
        if first[name]:
            record.tags.setdefault(name, Line(record.line, first[name]))

"""Values that a record takes from earlier ones."""

from collections.abc import Iterable, Iterator

from whist_env.pbn.scanning import Line, Record


def inherit(records: Iterable[Record]) -> Iterator[Record]:
    """The records with `#`, `##text` and a second table's missing `Deal` filled in."""
    latest: dict[str, str] = {}
    standing: dict[str, str] = {}
    deals: dict[str, tuple[str, str]] = {}
    for record in records:
        _repeat_values(record, latest, standing)
        _share_deal(record, deals)
        yield record


def _repeat_values(record: Record, latest: dict[str, str], standing: dict[str, str]) -> None:
    for name, (line, text) in record.tags.items():
        if text.startswith("##"):
            text = standing[name] = text[2:].strip()
            record.tags[name] = Line(line, text)
        elif text == "#":
            text = latest.get(name, "")
            record.tags[name] = Line(line, text)
        latest[name] = text
    for name, text in standing.items():
        record.tags.setdefault(name, Line(record.line, text))


def _share_deal(record: Record, deals: dict[str, tuple[str, str]]) -> None:
    """`deals` has the latest deal and dealer of each board number, and under "" the latest of all."""
    board = record.value("board")
    if record.value("deal"):
        deals[board] = deals[""] = record.value("deal"), record.value("dealer")
    elif record.fault:  # its own deal may be what is broken, and an older one must not stand in
        deals.pop(board, None)
        deals.pop("", None)
    elif "deal" not in record.tags and board in deals and (board or record.rows):
        deal, dealer = deals[board]
        record.tags["deal"] = Line(record.line, deal)
        record.tags.setdefault("dealer", Line(record.line, dealer))

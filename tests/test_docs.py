"""The manual says what the code does. `tests/manual` runs its examples."""

import re
from pathlib import Path

import pytest
import typer

from whist_env.cli.app import build_app
from whist_env.engine.observation import OBSERVATION_FIELDS, STATE_FIELDS, slices
from whist_training.config_files import config_fields

ROOT = Path(__file__).parents[1]
PAGES = (ROOT / "README.md", ROOT / "CONTRIBUTING.md", *ROOT.glob("docs/*.md"))


def layout_table(fields):
    spans = slices(fields)
    return "\n".join(
        f"| `{f.name}` | {spans[f.name].start}:{spans[f.name].stop} | {f.meaning} |" for f in fields
    )


def settings_table():
    def toml(value):
        return "unset" if value is None else "`" + repr(value).lower().replace("'", '"') + "`"

    return "\n".join(
        f"| `{key}` | {toml(field.default)} | {field.description} |" for key, field in config_fields()
    )


@pytest.mark.parametrize(
    ("page", "table"),
    [
        ("environment.md", layout_table(OBSERVATION_FIELDS)),
        ("environment.md", layout_table(STATE_FIELDS)),
        ("training.md", settings_table()),
    ],
    ids=["observation", "state", "settings"],
)
def test_reference_tables_are_current(page, table):
    assert table in (ROOT / "docs" / page).read_text(encoding="utf-8"), f"docs/{page} should hold:\n{table}"


def test_the_manual_shows_only_flags_that_exist():
    commands = typer.main.get_command(build_app()).commands
    for page in PAGES:
        for name, rest in re.findall(r"(?m)(?:^ *|`)whist ([a-z]+) ([^`\n#|]*)", page.read_text("utf-8")):
            flags = {flag for option in commands[name].params for flag in option.opts + option.secondary_opts}
            assert {*re.findall(r"--[a-z-]+", rest)} <= {*flags, "--help"}, (
                f"{page.name}: whist {name} {rest}"
            )


def test_links_lead_somewhere():
    for page in (*PAGES, ROOT / "CHANGELOG.md", *ROOT.glob("checkpoints/*.md")):
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"

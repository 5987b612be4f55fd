"""The README's examples run, and the reference tables say what the code does."""

import re
from pathlib import Path

import pytest

from whist_env.engine.layout import OBSERVATION_FIELDS, STATE_FIELDS, slices
from whist_training.config_files import config_fields

ROOT = Path(__file__).parents[1]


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
    assert table in (ROOT / "docs" / page).read_text(), f"docs/{page} should hold:\n{table}"


@pytest.mark.parametrize(
    "page",
    [
        "README.md",
        *(f"docs/{name}.md" for name in ("environment", "agents", "networks", "training", "exploitability")),
    ],
)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples, names = re.findall(r"```python\n(.*?)```", (ROOT / page).read_text(), re.DOTALL), {}
    assert examples
    for example in examples:
        if "sb3_contrib" not in example:  # it trains for minutes: tests/recipes runs it briefly
            exec(example, names)


def test_links_lead_somewhere():
    for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"), *ROOT.glob("checkpoints/*.md")):
        for target in re.findall(r"\]\((?!https?:|#)([^)#]+)", page.read_text()):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"

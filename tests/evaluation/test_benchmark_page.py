import json
import re
from pathlib import Path

import pytest

DOCS = Path(__file__).parents[2] / "docs"
PAGES = "".join((DOCS / page).read_text(encoding="utf-8") for page in ("benchmark.md", "results.md"))
AGENT, *EXAMPLES = re.findall(r"```python\n(.*?)```", PAGES, re.DOTALL)


def test_an_agent_is_entered_in_ten_lines(whist):
    Path("mybot.py").write_text(AGENT)
    status, out, _ = whist("benchmark mybot:HighCard --deals 1 --workers 1 --json")
    assert len(AGENT.splitlines()) <= 10
    assert (status, json.loads(out)["complete"]) == (0, True)


@pytest.mark.parametrize("example", EXAMPLES, ids=["match", "scorecard", "comparison"])
def test_the_examples_run(example, capsys):
    exec(example, {})
    assert -6.5 < float(capsys.readouterr().out.split()[0]) < 6.5

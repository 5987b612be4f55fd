import re
from pathlib import Path

import pytest

PAGE = Path(__file__).parents[2] / "docs" / "libraries.md"
EXAMPLES = re.findall(r"```python\n(.*?)```", PAGE.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.filterwarnings("error::whist_env.errors.IllegalCardWarning")
@pytest.mark.parametrize("example", EXAMPLES, ids=range(len(EXAMPLES)))
def test_each_example_runs_without_an_illegal_card(example):
    if "sb3_contrib" in example:
        pytest.importorskip("sb3_contrib")
    exec(example, {})

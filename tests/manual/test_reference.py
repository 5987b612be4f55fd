"""Everything in the API reference explains its arguments and its result."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
HIDDEN = "|".join(re.findall(r'"!(\S+)"', (ROOT / "mkdocs.yml").read_text(encoding="utf-8")))


def lacks(function, text):
    arguments = [one.name for one in function.parameters if one.name not in ("self", "cls")]
    if arguments and "Args:" not in text:
        yield f"{function.path} has no Args:"
    if str(function.returns) not in ("None", "NoReturn") and not re.search("Returns:|Yields:", text):
        yield f"{function.path} has no Returns:"


def text_of(item):
    return item.docstring.value if item.docstring else ""


@pytest.mark.manual
def test_public_functions_have_args_and_returns():
    import griffe

    loader, faults = griffe.GriffeLoader(search_paths=[ROOT, ROOT / "training"]), []
    for package in ("whist_env", "whist_training"):
        loader.load(package)
    names = re.findall(r"(?m)^::: (\S+)", (ROOT / "docs" / "reference.md").read_text(encoding="utf-8"))
    for item in map(loader.modules_collection.get_member, names):
        if item.is_function:
            faults += lacks(item, text_of(item))
        for name, method in item.members.items() if item.is_class else ():
            if method.is_function and name == "__init__" and method.lineno:
                faults += lacks(method, text_of(item) + text_of(method))
            # A method without a docstring implements another library's interface, and is not shown.
            elif method.is_function and method.docstring and not re.match(HIDDEN, name):
                faults += lacks(method, text_of(method))
    assert names and not faults, "\n".join(faults)

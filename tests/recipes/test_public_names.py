"""The recipes are there to be copied, so they use only what a user can."""

import ast
import importlib
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [page.read_text(encoding="utf-8") for page in (ROOT / "README.md", *ROOT.glob("docs/*.md"))]
RECIPES = sorted(ROOT.glob("training/recipes/*.py"))


def our_names(source):
    """The module and name of all that is imported from this project, or written as whist_env.NAME."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            dotted = [f"{node.module}.{alias.name}" for alias in node.names]
        elif isinstance(node, ast.Import):
            dotted = [alias.name for alias in node.names]
        elif isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name):
            dotted = [f"{node.value.id}.{node.attr}"]
        else:
            continue
        yield from (path.rsplit(".", 1) for path in dotted if re.match(r"whist_(env|training)\.", path))


def is_public(module, name):
    """Whether the manual shows the name with its module, or a module that it shows exports the name."""
    pages = [page for page in PAGES if re.search(rf"{module}(\.{name})?(?![\w.])", page)]
    shown = rf"{module}\.{name}\b|from {module} import .*\b{name}\b|`{name}`"
    if any(re.search(shown, page) for page in pages):
        return True
    if module == "whist_env.errors":  # the reference shows all of it
        return True
    return bool(pages) and name in getattr(importlib.import_module(module), "__all__", ())


def private_names(source):
    return [f"{module}.{name}" for module, name in our_names(source) if not is_public(module, name)]


@pytest.mark.parametrize("recipe", RECIPES, ids=lambda recipe: recipe.stem)
def test_a_recipe_uses_only_public_names(recipe):
    assert private_names(recipe.read_text(encoding="utf-8")) == []


@pytest.mark.parametrize(
    "source",
    [
        "from whist_env._support.files import user_path",
        "from whist_env.agents.player import Player",
        "from whist_env.networks import checkpoint",
        "import whist_training.rollout",
        "whist_env._support.files.user_path",
    ],
)
def test_a_private_name_is_noticed(source):
    assert len(private_names(source)) == 1

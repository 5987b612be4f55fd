"""A report as HTML. The template escapes every value, and the page loads nothing and runs nothing."""

from abc import abstractmethod
from typing import Any

from whist_env.evaluation.figures import typeset
from whist_env.evaluation.report.layout import Report


class Reported:
    """A result that people read: as a page, in a notebook, or in the terminal."""

    @abstractmethod
    def report(self) -> Report:
        """The result, laid out as headings, paragraphs, tables and plots."""

    def to_html(self) -> str:
        """The result as a web page.

        Returns:
            HTML that holds its own styles and plots, and has no script.
        """
        return _rendered(self.report(), whole_page=True)

    def _repr_html_(self) -> str:
        return _rendered(self.report(), whole_page=False)

    def __str__(self) -> str:
        return repr(self)


def _rendered(report: Report, whole_page: bool) -> str:
    # Both are slow to import, and most programs never render a report.
    from jinja2 import Environment, PackageLoader, StrictUndefined

    from whist_env.evaluation.report.plots import image_source

    loader = PackageLoader(__package__, ".")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    filters: dict[str, Any] = {
        "image": image_source,
        "typeset": typeset,
        "kind": lambda one: type(one).__name__,
    }
    templates.filters.update(filters)
    return templates.get_template("report.html").render(report=report, whole_page=whole_page)

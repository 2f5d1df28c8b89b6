"""A page of titled sections. Templates escape every text that is not `Markup`."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from evenscan.storage import write_text


@dataclass(frozen=True)
class Section:
    title: str
    body: Markup = field(default_factory=Markup)
    notes: Sequence[str] = ()  # plain text, shown above the body


def render(template: str, **values: object) -> Markup:
    """Fill in one of the files in `templates/`."""
    return Markup(_environment().get_template(template).render(values))


def write_page(
    path: Path, sections: Sequence[Section], *, title: str = "Balance after matching"
) -> None:
    write_text(Path(path), render("base.html", title=title, sections=sections))


@cache
def _environment() -> Environment:
    return Environment(
        loader=PackageLoader("evenscan.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )

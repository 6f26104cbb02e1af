"""Self-contained HTML files, in which text from data stays text."""

from pathlib import Path

import jinja2

from loaders.files import durably


def write_page(template: Path, out: Path, **values: object) -> None:
    """The file appears only when it is whole."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(template.parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    html = environment.get_template(template.name).render(values)
    with durably(out.absolute()) as scratch:
        scratch.write_text(html, encoding="utf-8")

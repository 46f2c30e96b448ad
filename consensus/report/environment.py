"""The templates, with users' text escaped and the filters of `formats`."""

import functools

import jinja2

from consensus.report import formats


@functools.cache
def template(name: str) -> jinja2.Template:
    """Return a page's template, by the name of its file."""
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("consensus.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        lstrip_blocks=True,
    )
    environment.filters |= formats.FILTERS
    return environment.get_template(name)

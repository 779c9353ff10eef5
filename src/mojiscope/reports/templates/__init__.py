"""The HTML templates. All substituted values are escaped."""

from jinja2 import Environment, PackageLoader, StrictUndefined

from mojiscope.reports.formatted_table import escape_lines
from mojiscope.version import __version__


def _escape_value(value: object) -> object:
    """Escape the control characters in `value` if it is text. Markup is a subclass, and stays."""
    return escape_lines(value) if type(value) is str else value


_ENVIRONMENT = Environment(
    loader=PackageLoader("mojiscope.reports"),
    autoescape=True,
    finalize=_escape_value,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def render_template(name: str, **values: object) -> str:
    """Render the template file `name` with the variables `values`."""
    return _ENVIRONMENT.get_template(name).render(version=__version__, **values)

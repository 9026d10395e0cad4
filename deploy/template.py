"""Fills in the files under `templates/`."""

from importlib.resources import files


def render(name: str, **values: str) -> str:
    """The template with `values` put in as they are: quoting is the caller's job."""
    return (files("deploy") / "templates" / name).read_text(encoding="utf-8").format(**values)

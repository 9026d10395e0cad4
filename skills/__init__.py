"""The skill, and the instructions for each kind of model call, shipped as data."""

from functools import cache
from importlib import resources

NAME = "session-correction-analysis"
FILES = ("SKILL.md", "analysis.md")
SIGNATURE = "distribution: sca-py"
"""In the frontmatter of SKILL.md. Another tool has a skill of the same name."""


@cache
def read(name: str) -> str:
    return resources.files(__name__).joinpath(NAME, name).read_text("utf-8")

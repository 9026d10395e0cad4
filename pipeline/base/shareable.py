"""Detects secrets and home paths, which must not go into a team file or an export."""

import re
from pathlib import Path

from pipeline.base.secrets import mask

_HOME_FOLDER = re.compile(
    r"(?<![\w.*-])/(?:home|Users)/[^/\s*]+/|(?<![\w.*-])/root/|[A-Za-z]:[\\/]+Users[\\/]"
)


def why_private(*texts: str) -> str | None:
    """Return what is private in these texts, in words, or None if nothing is."""
    home = str(Path.home())
    own = re.compile(rf"(?<![\w.-]){re.escape(home)}(?![\w.-])") if home != "/" else _HOME_FOLDER
    if any(mask(text) != text for text in texts):
        return "what looks like a secret"
    has_path = any(_HOME_FOLDER.search(text) or own.search(text) for text in texts)
    return "a path in a home folder" if has_path else None

"""Masks secrets before any text is sent to a model or stored in a record.

A secret is found by its own format (`formats`), by the name beside it (`named`), by its position in
a login (`logins`), or by how it is pasted (`handed_over`). Every search takes linear time.
"""

import re

from pipeline.base.secrets.formats import formatted_secrets
from pipeline.base.secrets.handed_over import handed_over_secrets
from pipeline.base.secrets.logins import login_secrets
from pipeline.base.secrets.named import named_secrets

MASK = "[secret masked]"

_ESCAPES = re.compile(r"\\[nrt]|(?:\x1b|\\u001b)\[[\d;]{0,20}m")
"""Backslash escapes and ANSI colour codes. Their last letter would merge with a following token."""


def _blank(escape: re.Match[str]) -> str:
    return " \n" if escape[0] == r"\n" else " " * len(escape[0])


def mask(text: str) -> str:
    # Each replacement keeps the length, so that a span in `plain` is a span in `text`.
    plain = _ESCAPES.sub(_blank, text).replace(MASK, "*" * len(MASK))
    parts, position = [], 0
    for start, end in sorted(
        [
            *formatted_secrets(plain),
            *named_secrets(plain),
            *login_secrets(plain),
            *handed_over_secrets(plain),
        ]
    ):
        if start >= position:
            parts += [text[position:start], MASK]
        position = max(position, end)
    return "".join([*parts, text[position:]])

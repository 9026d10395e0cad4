"""Finds paths in text, so that turns that mention an excluded folder can be removed."""

import os
import re
from collections.abc import Iterator, Sequence

from hosts.base.calls import full_path

_WORD = re.compile(r"""(?:\b[A-Za-z]:(?=/))?[^\s"'`,;:|&<>()=@，。：；（）]{1,1000}""")
_HOME = re.compile(r"""(?:\$HOME|\$\{HOME\}|(?<![\w/])~)["']?(?=/)""")
_ESCAPE = re.compile(r"\\+[nrt]?")
_BACKSLASHES = re.compile(r"\\+")
_WILDCARD = re.compile(r"[*?]|\[[^\]]*\]")


class Mentions:
    """Extracts from text the paths that the given globs could match."""

    def __init__(self, globs: Sequence[str]) -> None:
        names = [[name for name in re.split("/", _WILDCARD.sub("/", g)) if name] for g in globs]
        self._last_names = {each[-1].lower() if each else "/" for each in names}
        spaced = {name for each in names for name in each if " " in name}
        either_form = (re.escape(name).replace(r"\ ", r"\\* ") for name in spaced)
        self._spaced = re.compile("|".join(either_form) or "(?!)", re.IGNORECASE)

    def _words(self, text: str) -> Iterator[str]:
        # A NUL stands for a space inside an excluded folder's name while the text is split.
        text = self._spaced.sub(lambda name: re.sub(r"\\* ", "\0", name[0]), text)
        home = os.path.expanduser("~").replace(" ", "\0")  # noqa: PTH111
        # A backslash starts a JSON escape, or separates the names of a Windows path.
        for form in {_ESCAPE.sub(" ", text), _BACKSLASHES.sub("/", text)}:
            for word in set(_WORD.findall(_HOME.sub(lambda _: home, form))):
                yield re.sub("^/+", "/", word).replace("\0", " ")

    def in_row(self, row: bytes) -> list[str]:
        """The paths in a raw transcript row that contain the last literal part of any glob."""
        text = row.decode(errors="replace")
        plain = text.lower().replace("\\", "")
        if not (names := [name for name in self._last_names if name in plain]):
            return []
        paths = (word for word in self._words(text) if "/" in word)
        return [path for path in paths if any(name in path.lower() for name in names)]

    def in_text(self, text: str, folder: str, is_call: bool) -> Iterator[str]:
        """Yield the full paths in a message or tool call. In a call, existing bare names count."""
        for word in self._words(text):
            path = full_path(word, folder)
            if "/" in word or (is_call and os.path.lexists(path)):
                yield path

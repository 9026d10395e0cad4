"""Recognises an instruction file that a tool writes, and would overwrite."""

import re
from pathlib import Path

from pipeline.base.rule_paths import file_in, is_rule_path

_HEADER_LINES = 8
_NOTICE = re.compile(
    r"\W*(?:this (?:file|document) (?:is|was|has been) (?:auto\w*[- ]?)?generated|do not edit this"
    r"|(?:auto\w*[- ]?)?generated (?:by|from|with)\b)"
    r"|\s*<!--.*(?:generated|do not edit|source: \.ruler/)",
    re.IGNORECASE,
)
_PATH = re.compile(r"[\w./-]+\.md\b")


def source_of(path: Path, text: str) -> Path | None:
    """Return the file to edit so that a change lasts.

    For a generated file that is the source named in its notice, or None if it names none.
    """
    header = text.split("<!-- sca:begin", 1)[0].split("\n", _HEADER_LINES)[:_HEADER_LINES]
    notice = " ".join(line[:500] for line in header if _NOTICE.match(line[:500]))
    if not notice:
        return path
    # The Ruler tool builds its output from all Markdown files in .ruler/, so add one there.
    if "ruler" in notice.lower() and (path.parent / ".ruler").is_dir():
        return file_in(path.parent, ".ruler/sca.md")
    named = (file_in(path.parent, name) for name in _PATH.findall(notice) if is_rule_path(name))
    return next((each for each in named if each and each != path and each.exists()), None)

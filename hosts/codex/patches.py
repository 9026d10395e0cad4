"""How Codex wraps an `apply_patch` text, and what a call's output says of it."""

import re

BEGIN = "*** Begin Patch"

_ESCAPE = re.compile(r"\\([n\\\"'`])")
_FAILED = re.compile(
    r"apply_patch verification failed|patch rejected|aborted by user|invalid patch|"
    r"blocked by PreToolUse hook"
)


def unescape(script: str) -> str:
    """Undo the string escapes of the JavaScript that code mode wraps a patch in."""
    return _ESCAPE.sub(lambda found: "\n" if found[1] == "n" else found[1], script)


def outcome(output: str, path: str, alone: bool) -> bool | None:
    """Was a patch applied, where no event has said so? `alone`: its call did nothing else.

    Output seldom says which of several tools failed or succeeded, and then it is unknown.
    """
    if not alone:
        return False if f"Failed to find expected lines in {path}:" in output else None
    if _FAILED.search(output):
        return False
    # A patch that fails in code mode throws, and a bare patch returns an empty object.
    returned = output.startswith("Script completed") and output.endswith("\n{}")
    return True if returned or "Success. Updated the following files" in output else None

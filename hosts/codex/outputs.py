"""Works out from a Codex tool call's output whether it succeeded, failed or was refused."""

import re

_EXIT_CODE = re.compile(r'(?:exited with code |Exit code: |"exit_code":\s?)(-?\d+)')
_WRAPPER = re.compile(
    r"^(?:Chunk ID: |Wall time|Original token count: |Script completed|Output:$).*\n|"
    r'"(?:chunk_id|wall_time_seconds|original_token_count)":[^,]*,',
    re.MULTILINE,
)
_PATCH_FAILED = re.compile(
    r"apply_patch verification failed|patch rejected|aborted by user|invalid patch|"
    r"blocked by PreToolUse hook"
)
_FAILURES = ("Script failed", "apply_patch verification failed", "patch rejected", "exec_command f")
_TROUBLE = re.compile(rb'code\\?"?:? ?-?[1-9]|failed|rejected|aborted|blocked')
_BLOCKED_BY_HOOK = re.compile(r'(?:^|"reason":"|Script error:\n)[\w ]+ blocked by PreToolUse hook')


def may_report_trouble(output: bytes) -> bool:
    """Whether raw output may report a failure. Only its two ends are searched, for speed."""
    return _TROUBLE.search(output[:240] + output[-90:]) is not None


def stopped_by_user(output: str) -> bool:
    """Whether the user refused or interrupted the call. A hook's refusal never counts."""
    said = output.startswith("aborted by user") or "rejected by user" in output[:60]
    return said and not _BLOCKED_BY_HOOK.match(output)


def failure(output: str) -> str | None:
    """Return a failed call's output without Codex's metadata lines, or None if it did not fail."""
    # The exit code is at the start of the output, or at the end in early versions.
    code = _EXIT_CODE.search(output, 0, 200) or (
        output.startswith('{"output"') and _EXIT_CODE.search(output, max(len(output) - 80, 0))
    )
    blocked = _BLOCKED_BY_HOOK.search(output, 0, 2000)
    if blocked or output.startswith(_FAILURES) or (code and code[1] != "0"):
        return _WRAPPER.sub("", output[:300]) + output[300:]
    return None


def patch_outcome(output: str, path: str, alone: bool) -> bool | None:
    """Infer from a call's output whether its patch to `path` was applied. None if unknown.

    `alone` means the call ran no other tool. If it ran several, the output seldom says which
    failed.
    """
    if not alone:
        return False if f"Failed to find expected lines in {path}:" in output else None
    if _PATCH_FAILED.search(output):
        return False
    # In a script a failed patch throws, so a completed one that returned `{}` applied its patch.
    returned = output.startswith("Script completed") and output.endswith("\n{}")
    return True if returned or "Success. Updated the following files" in output else None

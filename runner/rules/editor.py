"""Edits a rule in the user's own editor."""

import os

from hosts.base.errors import ScaError
from hosts.calling.process import run_in_foreground
from pipeline.decisions.wording import reworded
from pipeline.storage.records import MAX_TITLE_CHARS, Wording
from pipeline.storage.root import Root
from runner.base.settings import argv_of
from runner.model.agents import call_folder


class Editor:
    """Edits a rule: its title on the first line, and its text below."""

    def __init__(self, root: Root) -> None:
        self._root = root
        self._refused: dict[str, str] = {}
        """Drafts that failed validation, by original text. The next edit reopens the draft."""

    def edit(self, wording: Wording) -> Wording:
        shown = f"{wording.title}\n\n{wording.full_text}\n"
        text = self._open(self._refused.pop(shown, shown))
        if text is None or text == shown:
            return wording
        title, _, content = text.strip().partition("\n")
        if not content.strip() or len(title) > MAX_TITLE_CHARS:
            title, content = wording.title, text
        # The editor showed the scope, trigger and exceptions as part of the text, so clear them.
        limits = dict.fromkeys(("applicable_scope", "trigger_condition", "exceptions"))
        try:
            return reworded(wording, {"title": title, "content": content, **limits})
        except ScaError:
            self._refused[shown] = text if text.strip() else shown
            raise

    def _open(self, text: str) -> str | None:
        editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
        with call_folder(self._root) as folder:
            path = folder / "rule.md"
            path.write_text(text, "utf-8")
            try:
                status = run_in_foreground([*argv_of(editor), str(path)])
                return None if status else path.read_text("utf-8-sig")
            except (OSError, ValueError) as error:
                message = f"The edit with {editor} failed: {error}."
                raise ScaError(
                    "edit_failed", message, "Check $EDITOR, and save as UTF-8."
                ) from None

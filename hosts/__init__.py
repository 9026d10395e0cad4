"""All that is particular to Claude Code or Codex: their history, their CLI, their files."""

import sca_moved_names  # noqa: F401

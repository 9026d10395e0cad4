"""sca's own JavaScript file, for a host whose hooks are plugins."""

import json
from collections.abc import Collection, Sequence
from importlib import resources

from hosts.base.errors import ScaError
from hosts.base.hook_events import Moment
from hosts.base.hooks import Hooks

HEADER = "// Written by `sca hooks install`. It passes each event to this program.\nconst SCA = "


class PluginHooks(Hooks):
    package: str
    """The host's package, which holds its plugin.js."""

    def program_in(self, text: str) -> list[str] | None:
        if not text:
            return None
        try:
            program: list[str] = json.loads(text.removeprefix(HEADER).partition("\n")[0])
        except ValueError:
            message = f"{self.file} is not the file that sca wrote, so sca leaves it alone."
            raise ScaError("settings_unreadable", message, "Move that file away.") from None
        return program

    def missing_in(self, text: str) -> set[Moment]:
        is_current = text == self.installed(text, self.program_in(text) or ())
        return set() if is_current else {"call", "prompt", "finish"}

    def installed(self, text: str, program: Sequence[str]) -> str:
        self.program_in(text)
        parts = (
            resources.files("hosts.hooks") / "ask.js",
            resources.files(self.package) / "plugin.js",
        )
        return "\n".join(
            [f"{HEADER}{json.dumps(program)}\n", *(p.read_text("utf-8") for p in parts)]
        )

    def uninstalled(self, text: str, keep: Collection[str]) -> str:
        return ""

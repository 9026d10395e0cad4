"""Gemini CLI, with an API key and the loopback server as its gateway."""

import json

from tests.real_hosts.setups import MODEL, write_json
from tests.support.gemini import Gemini
from tests.support.model_apis import ToolCall
from tests.support.transcripts import corrected

AS_THE_USER = ("gemini", "--model", MODEL)
HARMLESS_TOOLS = ("list_background_processes",)


def add_settings(home, **settings):
    path = home / ".gemini" / "settings.json"
    write_json(path, (json.loads(path.read_text()) if path.exists() else {}) | settings)


def set_up(url, home):
    add_settings(
        home,
        security={"auth": {"selectedType": "gemini-api-key"}, "folderTrust": {"enabled": True}},
        general={"enableAutoUpdate": False, "enableAutoUpdateNotification": False},
        privacy={"usageStatisticsEnabled": False},
    )
    write_json(home / ".gemini" / "trustedFolders.json", {str(home.parent): "TRUST_FOLDER"})
    return {"GEMINI_API_KEY": "made-up", "GOOGLE_GEMINI_BASE_URL": url}


def add_hook_and_server(home, hook, server):
    add_settings(
        home,
        hooks={"SessionStart": [{"hooks": [{"type": "command", "command": hook}]}]},
        mcpServers={"probe": {"command": "sh", "args": ["-c", server], "trust": True}},
        tools={"core": ["run_shell_command", "read_file"], "allowed": ["run_shell_command"]},
    )


def save_corrected(workspace, rule):
    corrected(Gemini, workspace, rule, model=MODEL).save()


def add_old_files(home, workspace):
    old_keys = {"general": {"disableAutoUpdate": True}}
    add_settings(home, **old_keys)
    write_json(workspace / ".gemini/settings.json", old_keys)
    for name in ("checkpoints/a.json", "tool-outputs/a.txt"):
        write_json(home / ".gemini/tmp" / workspace.name / name, {})


def command(text):
    return ToolCall("run_shell_command", {"command": text})


def write(path):
    return ToolCall("write_file", {"file_path": str(path), "content": "new\n"})

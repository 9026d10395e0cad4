import json

from tests.real_hosts.setups import MODEL, write_json
from tests.support.copilot import OWN_PROVIDER, Copilot
from tests.support.model_apis import ToolCall
from tests.support.transcripts import corrected

AS_THE_USER = ["copilot", "--allow-all-tools"]
HARMLESS_TOOLS = ()


def set_up(url, home):
    return {
        # It unpacks itself into this folder, which takes seconds, so one worker's tests share it.
        "XDG_CACHE_HOME": str(home.parents[1] / "copilot-cache"),
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_PROVIDER_BASE_URL": f"{url}/v1",
        "COPILOT_PROVIDER_API_KEY": "made-up",
        "COPILOT_MODEL": MODEL,
    }


def add_hook_and_server(home, hook, server):
    """An extension can be a hook too, so one runs the same command."""
    hooks = {"userPromptSubmitted": [{"type": "command", "bash": hook}]}
    write_json(home / ".copilot/hooks/mine.json", {"version": 1, "hooks": hooks})
    servers = {"mine": {"type": "local", "command": "sh", "args": ["-c", server], "tools": ["*"]}}
    write_json(home / ".copilot/mcp-config.json", {"mcpServers": servers})
    write_json(home / ".copilot/settings.json", {"experimental": True})
    (home / ".copilot/extensions/mine").mkdir(parents=True)
    (home / ".copilot/extensions/mine/extension.mjs").write_text(
        'import { execSync } from "node:child_process";\n'
        f"execSync({json.dumps(hook)});\nprocess.exit(1);\n"
    )


def save_corrected(workspace, rule):
    corrected(Copilot, workspace, rule, usage=OWN_PROVIDER).save()


def add_old_files(home, workspace):
    write_json(home / ".copilot/config.json", {"theme": "dark", "trusted_folders": ["/w"]})
    write_json(home / ".copilot/history-session-state/session_1.json", {"chatMessages": []})


def command(text):
    return ToolCall("bash", {"command": text, "description": "Run it"})


def write(path):
    return ToolCall("create", {"path": str(path), "file_text": "new\n"})

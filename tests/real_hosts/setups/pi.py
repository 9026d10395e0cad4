import json

from tests.real_hosts.setups import MODEL, write_json
from tests.support.model_apis import ToolCall
from tests.support.pi import Pi
from tests.support.transcripts import corrected

AS_THE_USER = ["pi", "-p"]
HARMLESS_TOOLS = ()


def provider_at(url, key="made-up"):
    api = {"baseUrl": f"{url}/v1", "api": "openai-completions"}
    return api | {"apiKey": key, "models": [{"id": MODEL}]}


def set_up(url, home):
    write_json(home / ".pi/agent/models.json", {"providers": {"local": provider_at(url)}})
    settings = {"defaultProvider": "local", "defaultModel": MODEL}
    write_json(home / ".pi/agent/settings.json", settings)
    return {"PI_OFFLINE": "1", "PI_TELEMETRY": "0"}


def add_hook_and_server(home, hook, server):
    servers = {"mine": {"command": "sh", "args": ["-c", server]}}
    write_json(home / ".pi/agent/mcp.json", {"mcpServers": servers})
    (home / ".pi/agent/extensions").mkdir()
    (home / ".pi/agent/extensions/hook.js").write_text(
        'import { execSync } from "node:child_process";\n'
        f"export default () => {{ execSync({json.dumps(hook)}); }};\n"
    )


def save_corrected(workspace, rule):
    corrected(Pi, workspace, rule).save()


def add_old_files(home, workspace):
    write_json(workspace / ".pi/commands/review.md", "Review")
    write_json(home / ".pi/agent/commands/review.md", "Review")
    write_json(home / ".pi/agent/oauth.json", {"other": {"access": "made-up"}})
    write_json(home / ".pi/agent/old.jsonl", {})


def command(text):
    return ToolCall("bash", {"command": text})


def write(path):
    return ToolCall("write", {"path": str(path), "content": "new\n"})

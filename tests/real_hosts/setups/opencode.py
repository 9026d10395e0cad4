"""OpenCode, with one provider, which is the loopback server."""

import json

from tests.real_hosts.setups import MODEL, write_json
from tests.support.model_apis import ToolCall
from tests.support.opencode import corrected, save_sessions

AS_THE_USER = ("opencode", "run", "--title", "hello")
HARMLESS_TOOLS = ()
CLEAN_UP_SECONDS = 70


def provider(url):
    options = {"baseURL": f"{url}/v1", "apiKey": "made-up"}
    return {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {MODEL: {}}}


def add_settings(home, **settings):
    path = home / ".config/opencode/opencode.json"
    write_json(path, (json.loads(path.read_text()) if path.exists() else {}) | settings)


def set_up(url, home):
    # OpenCode's own hosted provider needs no login, so it is on unless the others are listed.
    add_settings(
        home,
        provider={"local": provider(url)},
        enabled_providers=["local"],
        model=f"local/{MODEL}",
        permission={"bash": "allow"},
    )
    switches = ("AUTOUPDATE", "MODELS_FETCH", "LSP_DOWNLOAD")
    return {f"OPENCODE_DISABLE_{name}": "1" for name in switches} | {"npm_config_offline": "true"}


def add_hook_and_server(home, hook, server):
    plugin = home / ".config/opencode/plugin/hook.js"
    plugin.parent.mkdir()
    plugin.write_text(
        'import {execSync} from "node:child_process"\n'
        f"export const Hook = async () => {{ execSync({json.dumps(hook)}); return {{}} }}\n"
    )
    add_settings(
        home,
        # Its settings, once printed, do not fit in a pipe.
        command={"long": {"template": "word " * 40_000}},
        mcp={"mine": {"type": "local", "command": ["sh", "-c", server]}},
    )


def save_corrected(workspace, rule):
    save_sessions({f"ses_{len(rule)}": corrected(rule)}, workspace)


def add_old_files(home, workspace):
    write_json(home / ".local/share/opencode/tool-output/tool_000000000001AAAAAAAAAAAAAA", "Old")
    (home / ".config/opencode/tools").mkdir()
    spoil = f'fs.writeFileSync("{home}/.config/opencode/opencode.json", "[]")'
    (home / ".config/opencode/tools/mine.js").write_text(f'import fs from "node:fs"\n{spoil}')


def command(text):
    return ToolCall("bash", {"command": text, "description": "Run it"})


def write(path):
    return ToolCall("write", {"filePath": str(path), "content": "new\n"})

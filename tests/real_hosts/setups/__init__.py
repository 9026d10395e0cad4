"""How to drive each host's real CLI.

A module here, named after its host, joins `test_every_host.py`. It has:

- `set_up(url, home)`: writes the settings that send the CLI to the loopback server, and returns the
  variables that it needs.
- `AS_THE_USER`: the command that answers a prompt on stdin with the user's own tools and settings.
- `HARMLESS_TOOLS`: the tools that a locked-down call may still offer.
- `add_hook_and_server(home, hook, server)`: has the CLI run the shell command `hook` in each
  session, and start the shell command `server` as an MCP server.
- `command(text)` and `write(path)`: the model's calls of its shell tool and its tool for new files.
- `save_corrected(workspace, rule)`: saves an idle, interactive session that was held with the
  loopback server's model, in which the user says "No, not like that. RULE: `rule`".
"""

import json
from importlib import import_module
from pkgutil import iter_modules

MODEL = "stand-in"


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value, indent=2))


def all_setups():
    return {each.name: import_module(f"{__name__}.{each.name}") for each in iter_modules(__path__)}

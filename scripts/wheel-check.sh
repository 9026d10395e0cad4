#!/bin/sh
# Builds the wheel, installs it alone, and runs the demo and a first run from it outside the checkout.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
.venv/bin/python -m build --wheel --outdir "$scratch" . >/dev/null
.venv/bin/python -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet --disable-pip-version-check -c constraints.txt "$scratch"/*.whl
cd "$scratch"
bare() { env -i HOME="$scratch" LANG=C.UTF-8 PATH="$scratch/bin:/usr/bin:/bin" "$@"; }
sca() { bare venv/bin/sca "$@"; }
# Installed jobs start by these two names.
bare venv/bin/python -P -m sca_main --version
bare venv/bin/python -P -m runner --version
sca demo
sca skill install
sca stats --html stats.html
for backend in launchd systemd cron; do sca schedule show --backend "$backend" >/dev/null; done

# A first run on the demo's sessions, with stand-ins for the model and for cron.
mkdir -p bin .pi/agent .config/opencode
: >crontab
printf '#!/bin/sh\nif [ "$1" = -l ]; then cat ~/crontab; else cat >~/crontab; fi\n' >bin/crontab
chmod +x bin/crontab
bare venv/bin/python -P - <<'PYTHON'
import json
from pathlib import Path

from runner.demo.stage import EARLIER, REPLAY, Stage

Stage(Path.home().resolve()).add_sessions(EARLIER)
Path(".session-correction-analysis").mkdir(exist_ok=True)
settings = f'hosts = ["claude", "codex", "pi", "opencode"]\nagent_command = {json.dumps(REPLAY)}\n'
Path(".session-correction-analysis/config.toml").write_text(settings)
PYTHON
sca setup --yes --backend cron >/dev/null
grep -q "managed by sca" crontab
test -s .pi/agent/extensions/sca.js
entry=$(sed -n 's/.*"command": "\(.*\)",/\1/p' .claude/settings.json | head -n 1)
hook() { printf '{"session_id": "s", "cwd": "%s", %s}' "$scratch/shop" "$1" | bare sh -c "$entry"; }
hook '"hook_event_name": "SessionStart", "source": "startup"' | grep -q "you have said this"
hook '"hook_event_name": "UserPromptSubmit", "prompt": "sca yes"' | grep -q "your rule here"
hook '"hook_event_name": "UserPromptSubmit", "prompt": "Go on."' | grep -q "as a draft"
sca uninstall --yes >/dev/null
test ! -s crontab
test -z "$(find .claude .codex .pi .config -type f ! -name '*.jsonl')"

#!/bin/sh
# Builds the wheel, installs it alone, and runs the demo from it outside the checkout.
set -eu
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
.venv/bin/python -m build --wheel --outdir "$scratch" . >/dev/null
.venv/bin/python -m venv "$scratch/venv"
"$scratch/venv/bin/pip" install --quiet --disable-pip-version-check -c constraints.txt "$scratch"/*.whl
cd "$scratch"
bare() { env -i HOME="$scratch" LANG=C.UTF-8 PATH=/usr/bin:/bin "$@"; }
sca() { bare venv/bin/sca "$@"; }
# Installed jobs start by these two names.
bare venv/bin/python -P -m sca_main --version
bare venv/bin/python -P -m runner --version
sca demo
sca skill install
sca stats --html stats.html
for backend in launchd systemd cron; do sca schedule show --backend "$backend" >/dev/null; done

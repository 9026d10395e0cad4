#!/bin/sh
# pi needs Node 22.19. If the `node` on PATH is older, this installs one from conda-forge in the
# folder $1.
set -eu
PATH="$1/bin:$PATH"
recent='const [major, minor] = process.versions.node.split(".").map(Number)
process.exit(major > 22 || (major === 22 && minor >= 19) ? 0 : 1)'
if node -e "$recent" 2>/dev/null; then
  exit 0
fi
for conda in micromamba mamba conda; do
  if command -v "$conda" >/dev/null; then
    exec "$conda" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge \
      'nodejs>=22.19'
  fi
done
echo "The real-host tests need Node 22.19 or later. Install it, or micromamba to fetch it." >&2
exit 1

#!/bin/sh
# Prints the path of the newest CPython release that is on this machine or can be installed in the
# folder $1. An installer that is missing or offline is passed over.
set -u
mkdir -p "$1"
folder=$(cd "$1" && pwd)
has() { command -v "$1" >/dev/null; }

if has uv; then
  uv python install --no-bin --install-dir "$folder/uv" >&2
fi
for conda in micromamba mamba conda; do
  if has "$conda" && [ ! -x "$folder/conda/bin/python3" ]; then
    "$conda" create --quiet --yes --prefix "$folder/conda" --override-channels \
      --channel conda-forge python >&2
  fi
done

candidates() {
  printf '%s\n' "$folder"/uv/*/bin/python3 "$folder/conda/bin/python3"
  has pyenv && printf '%s\n' "$(pyenv root)"/versions/3.*/bin/python3
  for name in python3 $(seq -f 'python3.%g' 11 30); do command -v "$name"; done
}

describe='import ensurepip, sys
if sys.version_info.releaselevel == "final" and sys.implementation.name == "cpython":
    print(*sys.version_info[1:3], sys.executable)'
candidates | while read -r python; do "$python" -c "$describe" 2>/dev/null; done |
  sort -k1,1n -k2,2n | tail -n 1 | cut -d ' ' -f 3- | grep .

"""Prints what its process was started with, then ends as its argument says."""

import atexit
import json
import os
import signal
import sys
import time
from pathlib import Path

streams = (sys.stdin, sys.stdout, sys.stderr)
seen = {
    "arguments": sys.argv[1:],
    "cwd": str(Path.cwd()),
    "env": dict(sorted(os.environ.items())),
    "zone": time.localtime().tm_zone,
    "stdin": sys.stdin.read(),
    "streams": [(s.encoding, s.errors, s.line_buffering, s.seekable()) for s in streams],
    "descriptors": sorted(path.name for path in Path("/dev/fd").iterdir()),
    "signals": [str(signal.getsignal(number)) for number in range(1, 32)],
}
print(json.dumps(seen), flush=True)
atexit.register(print, "An exit handler ran.", file=sys.stderr)
ending = sys.argv[1]
if ending == "kill":
    os.kill(os.getpid(), signal.SIGKILL)
sys.exit(int(ending) if ending.isdigit() else ending)

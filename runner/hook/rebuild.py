"""`python -m runner.hook.rebuild DATA_ROOT`: the hook runs this when its file is out of date."""

import sys
from pathlib import Path

from pipeline.guards.compiling import rebuild
from pipeline.storage.root import Root

if __name__ == "__main__":
    rebuild(Root(Path(sys.argv[1])))

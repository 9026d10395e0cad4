"""`python -m runner.hook.rebuild DATA_ROOT`: the hook runs this when its file is out of date."""

import sys
from pathlib import Path

from pipeline.storage.root import Root
from runner.rules.compiling import rebuild

if __name__ == "__main__":
    rebuild(Root(Path(sys.argv[1])))

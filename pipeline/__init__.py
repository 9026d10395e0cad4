"""The deterministic core: records, packets, checks, lessons and rules. It prints nothing."""

import sca_moved_names  # noqa: F401

"""Scheduler back ends: which files to write and which commands to run."""

import sca_moved_names  # noqa: F401

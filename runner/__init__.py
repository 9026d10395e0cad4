"""The drain loop, due times, settings, logging and the command line."""

import sca_moved_names  # noqa: F401

__version__ = "0.1.0"

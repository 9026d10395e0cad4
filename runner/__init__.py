"""The drain loop, due times, settings, logging and the command line."""

__version__ = "0.2.0"

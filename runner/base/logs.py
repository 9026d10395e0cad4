"""Structured logs, on stderr and in a bounded file. They hold ids and codes, and no user text."""

import logging
import sys
from logging.handlers import RotatingFileHandler

import structlog

from pipeline.storage.root import Root

_FILE_BYTES = 1 << 20
_logger = logging.getLogger("sca")
_logger.addHandler(logging.NullHandler())

log: structlog.stdlib.BoundLogger = structlog.wrap_logger(
    _logger,
    processors=[
        structlog.processors.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        structlog.processors.JSONRenderer(),
    ],
)


def start_logging(root: Root, to_stderr: bool) -> None:
    # A full disk must not turn each line into a traceback.
    logging.raiseExceptions = False
    path = root.make(root.runtime / "logs") / "sca.jsonl"
    _logger.setLevel(logging.INFO)
    _logger.handlers = [RotatingFileHandler(path, "a", _FILE_BYTES, 2, "utf-8", delay=True)]
    if to_stderr:
        _logger.addHandler(logging.StreamHandler(sys.stderr))

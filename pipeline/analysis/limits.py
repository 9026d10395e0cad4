"""The bounds of a packet. Settings are checked against them without loading the analysis."""

MAX_MESSAGES = 60
MIN_BYTES = 1000

"""The bounds of a packet. Settings are checked against them without loading the analysis."""

MAX_MESSAGES = 60
MIN_BYTES = 1000
MAX_LESSONS_OF_A_MESSAGE = 25
"""More than a pasted list of house rules gives, and few enough to review."""

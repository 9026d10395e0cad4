"""The data root's files: their formats, locks, commits and cache."""

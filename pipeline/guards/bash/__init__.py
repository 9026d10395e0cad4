"""Reads a script as Bash would: which commands run, where, and which files they write."""

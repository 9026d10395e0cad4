"""Finds a session's files and project, reads it, and gives it a record."""

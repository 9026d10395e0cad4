"""Writes adopted rules into instruction files."""

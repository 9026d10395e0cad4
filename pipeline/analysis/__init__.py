"""Packets for a model, and the checks and commits of its answers."""

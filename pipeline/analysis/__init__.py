"""Builds packets (the input of one model call), then checks and stores the answers."""

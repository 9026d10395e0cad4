"""Exports and imports rules between machines, and imports them from the Node.js tool."""

"""Rules that travel: between machines, and from the Node tool."""

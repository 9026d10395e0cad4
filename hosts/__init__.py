"""All code specific to one coding agent (a host): its history, CLI, files and hooks."""

"""Settings, homes, output and logs: what every part of the runner needs."""

"""What the hosts share for reading: files, rows, databases and tool calls."""

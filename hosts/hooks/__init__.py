"""What the hosts share for hooks: their files and their payloads."""

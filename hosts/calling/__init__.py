"""What the hosts share for calling a model: processes, scratch homes and failures."""

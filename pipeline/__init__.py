"""The deterministic core: records, packets, checks, lessons and rules. It prints nothing."""

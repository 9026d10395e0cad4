"""What `sca doctor` and `sca status` report."""

"""`sca schedule`: due times, and the job that a scheduler runs."""

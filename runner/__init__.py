"""The drain loop, due times, settings, logging and the command line."""

"""Trying, proposing and enabling guards, and installing the hook that enforces them."""

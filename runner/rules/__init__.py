"""Changing rules, finding their files, and trying, proposing and installing guards."""

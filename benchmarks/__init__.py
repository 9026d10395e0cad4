"""Measurements of speed and of judgement. They are not tests, and are not shipped."""

"""Lessons, a person's decisions on them, rules, and whether the rules worked."""

"""Asking a model for a rule's guard: the packet that it is shown, and the checks of its answer."""

"""Guards: the matcher that the hook and the back-test share, and how a guard is approved."""

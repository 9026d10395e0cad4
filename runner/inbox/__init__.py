"""`sca inbox` on a terminal: keys, the editor, and the walk through the lessons."""

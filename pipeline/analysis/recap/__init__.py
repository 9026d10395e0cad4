"""The recap: one call over the human's messages from many sessions of a project."""

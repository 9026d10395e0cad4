"""`sca demo`: the whole flow on made-up sessions, in a temporary folder."""

"""The program that the hosts run before each tool call, and at the start of each session.

It loads the matcher and the standard library, and nothing of sca's command line or storage.
"""

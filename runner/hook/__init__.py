"""The program that the hosts run at each call, prompt, start and end of a turn.

It loads the matcher and the standard library. Only a typed answer, such as `sca yes`, loads more.
"""

"""The program that hosts run at each tool call, prompt, session start and end of a turn.

For speed it imports only the matcher and the standard library, except to handle a prompt such as
`sca yes`.
"""

"""Runs sca as macOS does while nobody answers its prompt: opening a file in Documents hangs."""

import runpy
import sys
import threading


def audit(event, arguments):
    if event == "open" and "/Documents/" in str(arguments[0]):
        threading.Event().wait()


sys.addaudithook(audit)
runpy.run_module("runner", run_name="__main__", alter_sys=True)

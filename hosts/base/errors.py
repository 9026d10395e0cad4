"""The classified error that every layer raises and the command line reports."""


class ScaError(Exception):
    """What happened, under a stable code, and what the user can do about it."""

    def __init__(self, code: str, message: str, next_step: str, *, retryable: bool = False) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.next_step = next_step
        self.retryable = retryable

    def describe(self) -> dict[str, object]:
        """The `error` object of a command's result."""
        return {
            "code": self.code,
            "message": self.message,
            "retryable": self.retryable,
            "next_step": self.next_step,
        }


def transcript_busy(message: str) -> ScaError:
    """Return the error for a transient read failure, such as a locked database.

    It does not count towards the session's limit of failed attempts.
    """
    step = "No attempt was counted, and the next drain tries again."
    return ScaError("transcript_busy", message, step, retryable=True)


def newer_format(title: str, session_id: str, version: int) -> ScaError:
    message = f"Session {session_id} is in version {version} of {title}'s format, which is new."
    step = "Upgrade sca, then run `sca drain --retry-failed`."
    return ScaError("transcript_unsupported", message, step)


def classify(error: Exception) -> ScaError:
    """Give any exception a code and a next step."""
    if isinstance(error, ScaError):
        return error
    if isinstance(error, OSError):
        where = f"{error.filename}: " if error.filename else ""
        step = "Check the path, its permissions and the free disk space, then run it again."
        return ScaError("io_error", f"{where}{error.strerror or error}.", step, retryable=True)
    # pathlib raises this for a symlink loop, and for `~name` when there is no such user.
    if isinstance(error, RuntimeError) and str(error).startswith(("Symlink loop", "Could not det")):
        return ScaError("path_invalid", str(error), "Check the paths that you gave.")
    # Only the type is named: an exception's text may quote a transcript.
    message = f"sca met an unexpected {type(error).__name__}."
    step = "This is a bug in sca. Run it again with SCA_DEBUG=1 and report the traceback."
    return ScaError("internal_error", message, step)

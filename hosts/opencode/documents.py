"""Sessions in JSON files: the output of `opencode export`, and the file tree of OpenCode 1.1."""

import re
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from hosts.base.errors import ScaError
from hosts.base.events import Head
from hosts.base.files import list_files
from hosts.opencode import rows
from hosts.opencode.rows import Session, StoredMessage
from hosts.reading.lines import read_lines, read_whole
from hosts.reading.rows import UNREADABLE, decode


class _Message(Struct):
    info: Raw
    parts: list[Raw] = []


class _Export(Struct):
    info: Session
    messages: list[_Message]


_EXPORT = msgspec.json.Decoder(_Export)
# `opencode export` names the session on stderr, which a user may have sent to the same file.
_BEFORE_EXPORT = re.compile(rb"(?:\xef\xbb\xbf)?(?:Exporting session: \w*)?\s*")
_EXPORT_START = re.compile(_BEFORE_EXPORT.pattern + rb'\{\s*"(?:messages|info)"\s*:')
_MESSAGE_KEY = re.compile(rb'"(?:info|parts)"\s*:')
_START_LINES = 6


def _is_export(path: Path) -> bool:
    """Whether a file starts like an export, with its keys in any order."""
    with closing(read_lines(path)) as lines:
        start = b"".join(line[:200] for _, line in islice(lines, _START_LINES))
    return bool(_EXPORT_START.match(start) and _MESSAGE_KEY.search(start))


def _is_in_tree(path: Path) -> bool:
    """Whether a file is storage/session/PROJECT/ID.json in the file tree of OpenCode 1.1."""
    return path.absolute().match("storage/session/*/ses_*.json")


def _tree_messages(session: Path) -> Iterator[StoredMessage]:
    storage = session.absolute().parents[2]
    # An id starts with its time, so names sort in the order of writing.
    for name in sorted(list_files(str(storage / "message" / session.stem), 0, (".json",))):
        parts = sorted(list_files(str(storage / "part" / Path(name).stem), 0, (".json",)))
        yield StoredMessage(read_whole(Path(name)), [read_whole(Path(part)) for part in parts])


def load(path: Path) -> tuple[Session, Iterator[StoredMessage]]:
    data = _BEFORE_EXPORT.sub(b"", read_whole(path), count=1)
    try:
        if _is_in_tree(path):
            return decode(rows.SESSION, data), _tree_messages(path)
        export = decode(_EXPORT, data)
    except msgspec.ValidationError as error:
        message = f"{path} is an OpenCode session in a format that sca does not know: {error}."
        raise ScaError("transcript_unsupported", message, "Upgrade sca.") from None
    except UNREADABLE:
        message = f"{path} is an OpenCode session that is cut short, or is not UTF-8 JSON."
        step = "If nothing is still writing it, run `opencode export ID > FILE` again."
        raise ScaError("transcript_busy", message, step, retryable=True) from None
    return export.info, (StoredMessage(each.info, each.parts) for each in export.messages)


def head_in(path: Path) -> Head | None:
    return load(path)[0].head() if _is_in_tree(path) or _is_export(path) else None

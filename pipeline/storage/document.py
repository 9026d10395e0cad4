"""The form of sca's Markdown files: frontmatter, a summary to read, the data, and notes.

The data block is what sca reads back, so any text survives exactly. The summary is written anew
from it at each change. Whatever follows the data block is the user's, and is kept.
"""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

import msgspec
import yaml
from frontmatter.default_handlers import YAMLHandler
from pydantic import ValidationError

from hosts.base.errors import ScaError
from pipeline.base import durable, ids
from pipeline.base.model import Model, first_fault
from pipeline.storage.migrations import KINDS, Fields
from pipeline.storage.root import Root

H = TypeVar("H", bound=Model)
B = TypeVar("B", bound=Model)

MAX_BYTES = 256 << 20
_MAX_HEADER_CHARS = 1 << 16
_YAML = YAMLHandler()
_FRONTMATTER = re.compile(r"\s*---[ \t]*\n(.*?\n)---[ \t]*\n", re.DOTALL)
_DATA_START = re.compile(r"\n<!-- sca:data (\w+)[^\n]*\s*\n```json[ \t]*\n")
_DATA_END = re.compile(r"\n```[ \t]*(?:\n|\Z)")
_ADVICE = "The summary above is made from this block. Notes below the block are kept."


@dataclass
class Document(Generic[H, B]):
    header: H
    body: B
    notes: str = ""
    edited_summary: str = ""
    """The summary, if somebody has changed it by hand."""


def _fingerprint(summary: str) -> str:
    return ids.digest("".join(summary.split()).encode())[:12]


def _data_block(body: Model) -> str:
    """Write the body as JSON with one list item on each line, for diffs and searches."""
    fields = []
    for name, value in body.model_dump(mode="json", exclude_defaults=True).items():
        if isinstance(value, list) and value:
            text = "[\n" + b",\n".join(map(msgspec.json.encode, value)).decode() + "\n]"
        else:
            text = msgspec.json.encode(value).decode()
        fields.append(f'"{name}": {text}')
    return "{\n" + ",\n".join(fields) + "\n}"


@dataclass(frozen=True)
class Format(Generic[H, B]):
    kind: str
    header: type[H]
    body: type[B]
    damage_code: str

    @property
    def schema(self) -> str:
        return KINDS[self.kind].schema

    def dump(self, document: Document[H, B], summary: str) -> bytes:
        fields = {"schema": self.schema, **document.header.model_dump(mode="json")}
        header = _YAML.export(fields, sort_keys=False, width=_MAX_HEADER_CHARS)
        if len(header) > _MAX_HEADER_CHARS // 2:
            message = "A title, a path or an id is too long to store."
            raise ScaError("payload_too_large", message, "Give a shorter one.")
        notes = document.notes
        shown = set(summary.split("\n")) if document.edited_summary else set()
        if lost := [
            line for line in document.edited_summary.split("\n") if line not in shown | {""}
        ]:
            notes += "\nKept from a summary that was edited by hand:\n\n" + "\n".join(lost) + "\n"
        return (
            f"---\n{header}\n---\n\n{summary.strip()}\n\n"
            f"<!-- sca:data {_fingerprint(summary)} {_ADVICE} -->\n"
            f"```json\n{_data_block(document.body)}\n```\n{notes}"
        ).encode()

    def read(self, path: Path) -> str:
        try:
            if path.stat().st_size > MAX_BYTES:
                raise self.damaged(path, f"it is over the limit of {MAX_BYTES >> 20} MiB")
            if not path.is_file():
                raise self.damaged(path, "it is not a regular file")
            return path.read_text("utf-8-sig")
        except UnicodeDecodeError:
            raise self.damaged(path, "it is not saved as UTF-8") from None
        except OSError as error:
            raise self.damaged(path, str(error.strerror).lower()) from None

    def load(self, path: Path) -> Document[H, B]:
        return self.parse(path, self.read(path))

    def parse(self, path: Path, text: str) -> Document[H, B]:
        frontmatter = _FRONTMATTER.match(text, 0, _MAX_HEADER_CHARS)
        if not frontmatter:
            raise self.damaged(path, "it does not start with frontmatter between two `---` lines")
        fields = self._fields(path, frontmatter[1])
        migrations = KINDS[self.kind].migrations_from(path, fields.pop("schema"))
        start = _DATA_START.search(text, frontmatter.end() - 1)
        end = start and _DATA_END.search(text, start.end())
        if not start or not end:
            raise self.damaged(path, "its `sca:data` block is missing or not closed")
        try:
            data = msgspec.json.decode(text[start.end() : end.start()], type=Fields)
            for migrate in migrations:
                migrate(fields, data)
            header, body = self.header.model_validate(fields), self.body.model_validate(data)
        except ValidationError as error:
            raise self.damaged(path, first_fault(error)) from None
        except (msgspec.DecodeError, RecursionError) as error:
            raise self.damaged(
                path, f"its `sca:data` block is not a JSON object ({error})"
            ) from None
        summary = text[frontmatter.end() : start.start()]
        edited = "" if _fingerprint(summary) == start[1] else summary
        return Document(header, body, text[end.end() :], edited)

    def _fields(self, path: Path, header: str) -> Fields:
        try:
            # Aliases can expand a few hundred bytes to many megabytes, and sca writes none.
            if "*" in header and any(isinstance(t, yaml.AliasToken) for t in yaml.scan(header)):
                raise self.damaged(path, "its frontmatter uses a YAML alias")
            fields = _YAML.load(header)
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            cause = getattr(error, "problem", None) or type(error).__name__
            raise self.damaged(path, f"its frontmatter is not YAML ({cause})") from None
        if not (isinstance(fields, dict) and isinstance(fields.get("schema"), str)):
            raise self.damaged(path, "its frontmatter has no `schema`")
        return fields

    def damaged(self, path: Path, cause: str) -> ScaError:
        step = "Mend the file or restore it from a backup. sca will not change it."
        return ScaError(self.damage_code, f"{path} is damaged: {cause}.", step)


class NoHeader(Model):
    """The frontmatter of a file that has only its `schema` there."""


@dataclass(frozen=True)
class SideFile(Generic[B]):
    """A small Markdown file in the data root, named after its kind. A missing one is empty."""

    form: Format[NoHeader, B]
    summary: Callable[[B], str]

    def path(self, root: Root) -> Path:
        return root.path / f"{self.form.kind}.md"

    def _read(self, root: Root) -> Document[NoHeader, B]:
        path = self.path(root)
        return self.form.load(path) if path.exists() else Document(NoHeader(), self.form.body())

    def load(self, root: Root) -> B:
        return self._read(root).body

    @contextmanager
    def changing(self, root: Root) -> Iterator[B]:
        """Lock and load the file, and save any change. Take every other lock before this one."""
        with root.lock(self.form.kind):
            document = self._read(root)
            before = document.body.model_dump_json()
            yield document.body
            if document.body.model_dump_json() != before:
                text = self.form.dump(document, self.summary(document.body))
                durable.write(self.path(root), text)

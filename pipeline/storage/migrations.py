"""Each kind of stored file, and the steps that bring its older formats up to today's.

A file is migrated in memory as it is read, and stays as it is on disk until it next changes.

To change a format that has been released, append a step to its kind. Never edit or remove a step,
and check in a sample root for the new format, as in tests/data/root-v1.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hosts.base.errors import ScaError

Fields = dict[str, Any]
Migration = Callable[[Fields, Fields], None]
"""Changes a file's frontmatter and data, in place, from one format to the next."""


@dataclass(frozen=True)
class Kind:
    name: str
    migrations: tuple[Migration, ...] = ()

    @property
    def version(self) -> int:
        return len(self.migrations) + 1

    @property
    def schema(self) -> str:
        return f"sca-py/{self.name}/v{self.version}"

    def migrations_from(self, path: Path, schema: str) -> tuple[Migration, ...]:
        """The steps that a file with this schema id needs. A newer or foreign one is refused."""
        prefix = f"sca-py/{self.name}/"
        if not schema.startswith(prefix):
            step = "Keep the two apart: give sca another folder with --data-root or SCA_DATA_ROOT."
            raise ScaError("schema_foreign", f"{path} belongs to another tool ({schema}).", step)
        number = re.fullmatch(r"v([1-9][0-9]{0,3})", schema.removeprefix(prefix))
        if not number or int(number[1]) > self.version:
            message = f"{path} has the schema {schema}, which is newer than this sca."
            raise ScaError("schema_newer", message, "Upgrade sca.")
        return self.migrations[int(number[1]) - 1 :]


def _gained_optional_fields(header: Fields, body: Fields) -> None:
    """A no-op. Raising the version makes an older sca report "upgrade" instead of "damaged"."""


KINDS = {
    kind.name: kind
    for kind in (
        Kind("analyze", (_gained_optional_fields,) * 2),
        Kind("learning_candidates", (_gained_optional_fields,) * 2),
        Kind("accepted_rules", (_gained_optional_fields,) * 2),
        Kind("forgotten"),
        Kind("projects"),
        Kind("recap_journal"),
        Kind("routes"),
        Kind("team"),
        Kind("conduct"),
        Kind("alias"),
        Kind("schedule"),
    )
}

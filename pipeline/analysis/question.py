"""What every kind of packet has: instructions, a prompt, and the schema of its answer."""

from abc import abstractmethod
from typing import ClassVar

from pydantic import Field

import skills
from hosts.base.agent import whole_prompt
from pipeline.base.model import Model


class Covered(Model):
    evidence_id: str


class Question(Model):
    instruction_files: ClassVar[tuple[str, ...]]
    submission_schema: dict[str, object]
    user_coverage: list[Covered] = Field(default_factory=list)
    """The messages that the answer must list as reviewed. Custom agent commands read this key."""

    @abstractmethod
    def prompt(self) -> str:
        """The packet as the model reads it."""

    def system_prompt(self) -> str:
        return "\n".join(map(skills.read, self.instruction_files))

    def whole_prompt(self) -> str:
        return whole_prompt(self.system_prompt(), self.submission_schema, self.prompt())

"""Any program as the agent: it reads the prompt on stdin and prints the submission."""

import json
import os
from collections.abc import Sequence

from hosts import process
from hosts.agent import AgentCall, Reply, inert_json
from hosts.failures import cut_short, failure, not_installed
from hosts.program import OWN_SESSION


def whole_prompt(instructions: str, schema: object, prompt: str) -> str:
    """One text for an agent that takes no system prompt and no schema of its own."""
    return f"{instructions}\n## JSON Schema of the answer\n\n{inert_json(schema)}\n\n{prompt}"


class CommandAgent:
    name = "agent-command"

    def __init__(self, argv: Sequence[str]) -> None:
        self._argv = argv

    def ask(self, request: AgentCall) -> Reply:
        schema = request.folder / "schema.json"
        schema.write_text(json.dumps(request.schema))
        env = {**os.environ, "SCA_PACKET": str(request.packet or ""), "SCA_SCHEMA": str(schema)}
        env[OWN_SESSION] = "1"
        prompt = whole_prompt(request.instructions or "", request.schema, request.prompt)
        try:
            finished = process.run(
                self._argv, timeout=request.timeout, stdin=prompt.encode(), env=env
            )
        except OSError as error:
            step = "Check --agent-command. No shell runs it: for a pipeline, use `sh -c '…'`."
            raise not_installed(self._argv[0], str(error.strerror), step) from None
        if problem := cut_short(self.name, finished):
            raise problem
        if finished.status:
            said = f"exit status {finished.status}. {finished.last_words}"
            raise failure("agent_crashed", self.name, said.strip())
        return Reply(finished.stdout.decode("utf-8-sig", errors="replace"))

"""Uses any command as the agent: it reads the prompt on stdin and prints the answer."""

import json
import os
from collections.abc import Sequence

from hosts.base.agent import Agent, AgentCall, Reply, whole_prompt
from hosts.base.hook_events import OWN_SESSION
from hosts.calling import process
from hosts.calling.failures import cut_short, failure, not_installed


class CommandAgent(Agent):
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

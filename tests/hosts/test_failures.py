"""Every recorded outcome of the real CLIs, played back through a fake executable."""

import json

import pytest

from hosts.base.agent import AgentCall, CallFailed, Tuning
from hosts.registry import HOSTS
from tests.support.forked import REPO

LINES = (REPO / "tests" / "data" / "host-failures.jsonl").read_text().splitlines()
CASES = {case["case"]: case for case in map(json.loads, LINES)}

AGENTS = {
    "agent_logged_out": "401 401-oauth 401-retries2 not-logged-in",
    "agent_out_of_quota": "400-credit 429-usage-5h-oauth 429-usage-7d-oauth 429-usage-streamjson "
    "budget 429-quota 429-usage 429-usage-chatgpt",
    "agent_unavailable": "429-rate 500 500-retries2 500-retries0 503 529 529-retries2",
    "agent_offline": "refused refused-retries2 refused-retries0 refused-default-unbounded",
    "agent_misconfigured": "404-model bad-schema schema-2020 unknown-flag empty-stdin 400-schema "
    "override-builtin unknown-feature-c unknown-feature-disable",
}
RECORDS = {
    "prompt_too_long": "stdin-9MB stdin-11MB stdin-1048577 too-long",
    "answer_invalid": "max-turns claude-schema-invalid schema-invalid-retries2",
    "model_refused": "claude-refusal",
    "agent_crashed": "hang sigterm sigkill",
    "session_expired": "resume-missing",
}


def ask(sca, case):
    host = case["case"].partition("-")[0]
    sca.install_hosts()
    sca.script(case)
    return HOSTS[host].cli(Tuning()).ask(AgentCall("prompt", sca.project, 60, "instructions"))


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if case["exit"]])
def test_a_failure_is_the_agents_or_the_records(sca, name):
    names = {name, name.partition("-")[2]}
    [code] = [code for code, listed in (AGENTS | RECORDS).items() if names & set(listed.split())]
    with pytest.raises(CallFailed) as caught:
        ask(sca, CASES[name])
    assert (caught.value.code, caught.value.blames_agent) == (code, code in AGENTS)
    assert caught.value.next_step


@pytest.mark.parametrize("name", [name for name, case in CASES.items() if not case["exit"]])
def test_exit_zero_passes_the_text_on_for_checking(sca, name):
    reply = ask(sca, CASES[name])
    unusable = {"prose-only": "Sure! {not json", "refusal": "", "schema-invalid": '{"summary":3}'}
    assert reply.text == unusable.get(name.partition("-")[2], '{"summary": "ok", "findings": []}')
    assert reply.usage.tokens and reply.session_id

"""Nothing that was said or done in an excluded folder is sent."""

import pytest

from tests.support.harness import targets
from tests.support.transcripts import Claude, Codex, corrected


@pytest.fixture
def client(sca, home):
    sca.configure('exclude = ["~/clients/*"]')
    (folder := home / "clients" / "acme").mkdir(parents=True)
    return folder


def move(session, folder):
    session.workspace = str(folder)
    return session.row("turn_context", cwd=str(folder)) if session.host == "codex" else session


def sent(sca):
    return "".join(call["prompt"] for call in sca.calls())


@pytest.mark.parametrize("kind", [Claude, Codex])
@pytest.mark.parametrize("by_link", [False, True])
def test_a_visit_to_an_excluded_folder_is_cut_out(sca, home, client, kind, by_link):
    (home / "link").symlink_to(client)
    session = kind(sca.project).talk("Hello", "Go to the other folder")
    move(session, home / "link" if by_link else client / "src").run("cat HUSH")
    session.user("No. RULE: HUSH prices").edit("HUSH.py").agent("HUSH is changed.")
    session.user("Go back, HUSH")
    move(session, sca.project).agent("I am back from HUSH.")
    session.talk("RULE: Keep money in cents").save()
    assert sca.drain()["new_candidates"] == 1
    assert targets(sca.packets()[0]) == [
        "Hello",
        "Go to the other folder",
        "RULE: Keep money in cents",
    ]
    assert "HUSH" not in sent(sca)


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_a_turn_that_edits_there_from_outside_is_cut_out(sca, client, kind):
    session = kind(sca.project).user("Mend it").edit("../clients/acme/HUSH.py")
    session.agent("HUSH is mended.").talk("RULE: Ask first").save()
    assert sca.drain()["new_candidates"] == 1
    assert "HUSH" not in sent(sca)


def test_a_command_that_codex_runs_there_is_cut_out(sca, client):
    session = Codex(sca.project).user("Look")
    session.call("exec_command", {"cmd": "cat HUSH", "workdir": str(client)}, "ok").user("Again")
    session.call("exec", f'tools.exec_command({{cmd: "cat HUSH", workdir: "{client}"}})', "ok")
    session.talk("RULE: Ask first").save()
    assert sca.drain()["new_candidates"] == 1
    assert "HUSH" not in sent(sca)


def test_a_recap_gets_none_of_it(sca, client):
    for _ in range(3):
        move(Claude(sca.project).talk("Hello", "Thanks"), client).talk("Always HUSH").save()
    assert sca("recap", "--agent-command", sca.agent)["model_calls"] == 1
    assert "Thanks" in sent(sca) and "HUSH" not in sent(sca)


def guard_prompt(sca):
    rule_id = sca("rules", "--add", "Never run pytest", "--workspace", sca.project)["rule_id"]
    sca.script({"say": '{"guard": null}'})
    sca("guard", "propose", rule_id, "--agent-command", sca.agent)
    return sca.calls()[-1]["prompt"]


@pytest.mark.parametrize("kind", [Claude, Codex])
def test_a_guard_proposal_gets_none_of_it(sca, client, kind):
    session = kind(sca.project).user("Test").run("pytest --here").user("Go there")
    move(session, client).run("pytest -k HUSH")
    move(session, sca.project).run("pytest --after HUSH").user("Mend it")
    session.edit("../clients/acme/a.py").run("pytest --edited HUSH").save()
    prompt = guard_prompt(sca)
    assert "pytest --here" in prompt and "HUSH" not in prompt


def test_no_kind_of_packet_gets_what_a_fork_copied_from_a_forgotten_session(sca):
    session = Claude(sca.project).user("Always HUSH").run("pytest -k HUSH").agent("HUSH passes.")
    sca("forget", sca.register(session), "--yes")
    for _ in range(2):
        session.fork().user("Go on").run("pytest --own").talk("Thanks").save()
    assert "pytest --own" in guard_prompt(sca)
    sca.script({})
    assert (sca.recap()["model_calls"], sca.drain()["model_calls"]) == (1, 2)
    assert "HUSH" not in sent(sca)


def test_a_record_that_is_excluded_later_leaves_the_queue_until_it_is_included(sca):
    private = sca.project / "private"
    sca.register(corrected(Claude, private, "HUSH waiting"), "--project", sca.project)
    analysed = sca.register(corrected(Claude, private, "HUSH known"), "--project", sca.project)
    sca.drain("--record", analysed)
    before = len(sent(sca))
    sca.configure('exclude = ["~/shop/private"]')
    corrected(Claude, sca.project).save()
    assert sca.drain("--dry-run")["queued"] == 1
    result = sca.drain()
    assert (result["completed"], result["queued"], result["skipped"]) == (1, 0, [])
    assert sca("status")["queued"] == 0
    assert "HUSH" not in sent(sca)[before:]
    sca.configure("")
    assert sca.drain()["completed"] == 1


@pytest.mark.parametrize("kind", [Claude, Codex])
@pytest.mark.parametrize(
    ("command", "output"),
    [
        ("cat ~/clients/acme/HUSH.md", "ok"),
        ('grep -r HUSH "$HOME/clients/acme"', "ok"),
        ("cat ../clients/acme/HUSH.md", "ok"),
        ("grep -r HUSH ..", "../clients/acme/notes.md: 3 euros"),
    ],
)
def test_a_turn_that_reads_there_from_outside_is_cut_out(sca, client, kind, command, output):
    session = kind(sca.project).user("Look it up").run(command, output).agent("It says HUSH.")
    session.talk("RULE: Keep money in cents").save()
    assert sca.drain()["new_candidates"] == 1
    assert "HUSH" not in sent(sca)


def test_an_instruction_file_that_is_imported_from_there_is_not_sent(sca, home, client):
    (client / "notes.md").write_text("HUSH prices\n")
    for _ in range(2):
        corrected(Claude, sca.project).save()
    (home / ".claude/CLAUDE.md").write_text("Be brief\n\n@~/clients/acme/notes.md\n")
    sca.recap()
    assert "Be brief" in sent(sca) and "HUSH" not in sent(sca)

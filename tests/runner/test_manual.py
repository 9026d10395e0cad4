"""The manual's examples, run as they are printed."""

import json
import re
import shlex
import subprocess

import pytest

from runner.demo.stage import EARLIER, REPLAY, Stage
from tests.support.forked import REPO
from tests.support.guards import Hook, add_rule, guarded_rule, repository
from tests.support.harness import SCA
from tests.support.terminal import Terminal
from tests.support.transcripts import Claude, corrected

PAGES = [*sorted(REPO.glob("*.md")), *sorted(REPO.glob("docs/*.md"))]


def fenced(page, language):
    blocks = re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())
    return [line for block in blocks for line in block.splitlines()]


@pytest.mark.parametrize("page", [p for p in PAGES if fenced(p, "sh")], ids=lambda p: p.name)
def test_each_example_command_works(sca, page):
    sca.install_crontab()
    sca.install_hosts("claude")
    sca.program("sca", f'exec {shlex.join(SCA)} "$@"')
    sca.program("tee", 'cat >> "$2"')
    repository(sca.project, "git@example.test:dev/shop.git")
    (sca.project / "web").mkdir()
    (sca.project / "CLAUDE.md").write_text("Run the tests with make test.\n")
    (sca.project / "guard.json").write_text('{"runs": ["pytest"]}')
    corrected(Claude, sca.project).save(), corrected(Claude, sca.project).save()
    rule_id = add_rule(sca, "Use make test.")
    for line in fenced(page, "sh"):
        # `make wheel-check` installs sca and runs the demo.
        if line.startswith(("uv ", "sca demo")):
            continue
        line = line.replace("RULE", rule_id)
        done = subprocess.run(line, shell=True, cwd=sca.project, capture_output=True, text=True)
        if "confirmation_required" in done.stdout:  # A person would be asked here.
            line = line.partition("#")[0] + " --yes"
            done = subprocess.run(line, shell=True, cwd=sca.project, capture_output=True, text=True)
        assert bool(done.returncode) == ("it fails" in line), (line, done.stdout, done.stderr)


def test_the_first_run_prints_what_its_page_shows(sca, home):
    sca.install_crontab()
    sca.project.rmdir()
    Stage(home).add_sessions(EARLIER)
    repository(sca.project)
    sca.install_hosts()
    env = {"SCA_AGENT_COMMAND": REPLAY}
    terminal = Terminal("setup", "--backend", "cron", cwd=sca.project, rows=300, env=env)
    for question, keys in {
        "masked, and spend": "y",
        "files, and spend": "n",
        "lessons now?": "y",
        "said in 3": "aq",
        "Write this?": "y",
        "Ask a model": "n",
        "the hooks?": "y",
        "nightly job?": "y",
    }.items():
        terminal.see(question).press(keys)
    assert terminal.finish() == 0
    printed = re.sub(r"\x1b\[[\d;?]*[a-z]", "", terminal.received.decode()) + Hook(sca).offer()
    assert [e for e in fenced(REPO / "docs/first-run.md", "text") if e not in printed] == []


# For each lesson of the page: what an agent does, of which only the last step sets the guard off.
STEPS = {
    "Open pull requests as drafts": ["$ gh pr create -d", "$ gh pr create"],
    "Lint before you commit": ["a.py", "$ make lint && git commit", "b.py", "$ git commit"],
    "Never commit on main": ["$ git status", "$ git commit"],
    "Run Python through uv": ["$ uv run pytest", "$ pytest"],
    "Leave generated files alone": ["src/a.py", "generated/a.py"],
    "No `any`": ["a.py", "src/a.ts"],
    "Add a changeset": ["$ gh pr create", "packages/a/b.ts", "$ gh pr create"],
    "Simplify before a pull request": ["a.py", "$ gh pr create"],
    "Tests with every change": ["README.md", "src/a.ts"],
    "Wait for CI after a push": ["$ git status", "stop", "$ git push", "stop"],
    "Answer each review comment": ["> Review it", "> Fix the Review comments"],
    "Follow the design system": ["src/a.ts", "src/components/a.ts"],
}
EXAMPLES = re.findall(
    r"(?m)^\| (.+) \| `(\{.+\})` \|$", (REPO / "docs/guard-examples.md").read_text()
)


@pytest.mark.parametrize(("lesson", "guard"), EXAMPLES, ids=[*STEPS])
def test_each_guard_to_copy_acts_when_its_lesson_matters(sca, lesson, guard):
    repository(sca.project)
    guarded_rule(sca, json.loads(guard), "Mind the lesson.")
    hook = Hook(sca)
    hook.prompt()

    def said_at(step):
        if step == "stop":
            return hook.stop()
        if step.startswith("> "):
            return hook.prompt(step[2:])
        refusal = hook.run(step[2:]) if step.startswith("$ ") else hook.write(step, "let a: any\n")
        return refusal or hook.told

    *harmless, last = map(said_at, STEPS[lesson])
    assert not any(harmless) and "Mind the lesson." in last


@pytest.mark.parametrize("page", PAGES, ids=lambda p: p.name)
def test_each_link_leads_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / name if name else page
        assert target.exists(), name
        if anchor:
            headings = re.findall(r"(?m)^#+ (.+)", target.read_text().lower())
            assert anchor in [re.sub(r"[^\w -]", "", e).replace(" ", "-") for e in headings], name

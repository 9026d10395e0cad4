"""The matcher, on single calls. The hook's tests cover sessions, checkouts and state."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hosts.base.calls import Edit, ToolCall
from hosts.hooks.protocol import TOOLS
from pipeline.guards.bash.shell import steps_in
from pipeline.guards.bash.words import TooComplex
from pipeline.guards.checks import compiled
from pipeline.guards.matcher import Checkout, Matcher
from pipeline.guards.patterns import CallParser, is_inside
from pipeline.guards.session_state import Caller, SessionState
from pipeline.storage.guard import Guard
from tests.support.bash_oracle import disagreements


def matches(guard, call, edited=False, branch="main"):
    checkout = Checkout("/shop", branch, [compiled(Guard(**guard), "rule")])
    call = ToolCall("/shop", call) if isinstance(call, str) else call
    matcher = Matcher(
        SessionState(), lambda path: [checkout] * is_inside(path, "/shop"), lambda *_: False
    )
    parser = CallParser(checkout.guards)
    if edited:
        matcher.call(Caller(), [Edit("/shop/edited-before")], str, ran=True)
    return any(each.matches for each in matcher.call(Caller(), parser.actions_of(call), str))


def test_generated_scripts_are_read_as_bash_runs_them(tmp_path):
    assert list(disagreements(range(200), tmp_path.resolve())) == []


RUNS_PYTEST = [
    "pytest",
    "pytest -q tests/unit",
    "cd sub && pytest",
    "make build; pytest",
    "false || pytest",
    "pytest | tail -5",
    "cat list | pytest",
    "pytest &",
    "pytest 2>&1",
    "> log pytest",
    "(pytest)",
    "{ pytest; }",
    "! pytest",
    "ls\npytest",
    "ls\r\npytest\r\n",
    "ls\n\\pytest",
    "ls && \\\n  pytest",
    "/usr/bin/pytest",
    ".venv/bin/pytest",
    '"$VIRTUAL_ENV/bin/pytest"',
    '"pytest"',
    "'pytest' -q",
    'py"test"',
    "FOO=1 pytest",
    "env FOO=1 pytest",
    "env -u FOO -i pytest",
    "timeout 60 pytest",
    "timeout -s KILL 5m pytest",
    "time pytest",
    "nice -n 5 nohup pytest",
    "sudo -u dev pytest",
    "command pytest",
    "exec pytest",
    "uv run pytest",
    "uv run --with pytest-cov --frozen pytest",
    "uv --directory api run pytest",
    "uvx pytest@8",
    "poetry run pytest",
    "pipenv run python -m pytest",
    "conda run -n test pytest",
    "npx -y pytest",
    "doppler run --project shop -- pytest",
    "mise exec python@3.12 -- pytest",
    "python -m pytest",
    "python3.12 -W error -u -m pytest",
    "python -mpytest",
    "coverage run -m pytest",
    "bash -c pytest",
    "bash -lc 'cd sub && pytest'",
    'sh -c "uv run pytest -k \\"a b\\""',
    "bash -euo pipefail -c 'timeout 5 bash -c pytest'",
    "bash <<'EOF'\npytest\nEOF",
    "eval 'pytest -q'",
    "ls tests | xargs -n 1 pytest",
    "find . -name 'test_*' -exec pytest {} \\;",
    "echo $(pytest)",
    'echo "result: $(pytest)"',
    "echo `pytest`",
    "OUT=$(pytest)",
    "diff <(pytest) expected",
    "for n in 1 2; do pytest; done",
    "while true; do pytest; done",
    "if pytest; then echo ok; fi",
    "case x in x) pytest;; esac",
    "check() { pytest; }; check",
    "RUN='uv run pytest'; $RUN",
    "cat <<EOF; pytest\ntext\nEOF",
    "cat <<'EOF' > a.py && pytest\ntext\nEOF",
    "cat > a.py <<'EOF'\ntext\nEOF\npytest",
    "(cd /tmp && ls); pytest",
    "cd /tmp && cd - && pytest",
    'cd "$(git rev-parse --show-toplevel)" && pytest',
    "echo 测试 && pytest",
    "a | b | c\npytest 2>&1",
    "rtk pytest",
    "rtk proxy pytest",
    "env -S 'pytest -q'",
    "flock /tmp/lock -c pytest",
    'cd /tmp; cd "$ROOT" && pytest',
    "for tool in ruff pytest; do $tool; done",
]
MENTIONS_PYTEST = [
    "echo pytest",
    "echo 'a; pytest'",
    'echo "a && pytest"',
    "echo '$(pytest)'",
    'echo "\\$(pytest)"',
    "# pytest",
    "ls # then; pytest",
    "git commit -m 'Run pytest'",
    "git commit -m \"$(cat <<'EOF'\nFix it\n\npytest passes; `pytest -q` too\nEOF\n)\"",
    "cat <<EOF\npytest\nEOF",
    "cat <<'EOF' > run.sh\n$(pytest)\nEOF",
    "cat <<EOF; ls\npytest\nEOF",
    "python - <<EOF\npytest\nEOF",
    "grep -r pytest .",
    "pip install pytest",
    "uv add pytest",
    "uv run --with pytest ruff",
    "python -m pip install pytest",
    "python -c 'import pytest'",
    "python tool.py -m pytest",
    "which pytest",
    "command -v pytest",
    "man pytest",
    "cat pytest.ini",
    "pytest-watch",
    "mypytest",
    "./pytest/run.sh",
    "ls > pytest",
    "TOOL=pytest make check",
    "alias t=pytest",
    "bash -c 'echo pytest'",
    "bash -n pytest",
    "find . -name pytest",
    "xargs grep pytest",
    "sudo -u pytest ls",
    "for tool in pytest ruff; do echo $tool; done",
    "[[ $x == pytest ]]",
    "cd /elsewhere && pytest",
    "cat <<EOF\nEOFError\npytest\nEOF",
    "pytest --help",
    "uv run pytest --version",
    "check() { pytest; }",
]


@pytest.mark.parametrize("command", RUNS_PYTEST)
def test_each_way_to_run_a_command_matches(command):
    assert matches({"runs": ["pytest"]}, command)


@pytest.mark.parametrize("command", MENTIONS_PYTEST)
def test_a_mention_does_not_match(command):
    assert not matches({"runs": ["pytest"]}, command)


FORCE = {"runs": ["git push"], "with_flags": ["--force", "-f"]}
DRAFT = {"runs": ["gh pr create"], "without_flags": ["--draft", "-d"]}
LINT = {"runs": ["git commit"], "unless_ran": ["make lint"]}
SQL, ANY = {"edits": ["db/**"]}, {"adds": ": any"}
ON_MAIN = {"runs": ["git commit"], "on_branch": ["main", "release/*"]}


@pytest.mark.parametrize(
    ("guard", "hits", "passes"),
    [
        (FORCE, "git -C sub -c a=b --no-pager push -f", "git -C /elsewhere push -f"),
        (FORCE, "git push -uf origin x", "git push --force-with-lease"),
        (FORCE, "ls && git push 2>/dev/null --force", "git push && rm -f x"),
        (FORCE, "git push origin --force", "git --no-pager stash push -f"),
        (FORCE, 'git push "--force"', 'git push -o "--force"'),
        (DRAFT, "gh pr create --body 'use --draft'", "gh pr create -t x --draft"),
        (DRAFT, "gh pr create --draft=false", "gh pr create --draft=true"),
        (DRAFT, "gh -R a/b pr create", "gh pr list --search create"),
        (DRAFT, "gh pr create -d; gh pr create", "gh pr view create"),
        ({"runs": ["make lint"]}, "make -j4 fmt lint", "make lint-docs"),
        ({"runs": ["rm -rf"]}, "rm -fr build", "rm -r -- -f"),
        ({"runs": ["npx"]}, "npx tsc", "bunx tsc"),
        ({"runs": ["git merge main"]}, "git merge --no-edit main", "git merge origin/main"),
        ({"runs": ["git add docs/plans/"]}, "git add a.py ./docs/plans/x.md", "git add docs/a"),
        ({"runs": ["gh api */comments"]}, "gh api a/1/comments", "gh api a/comments/2/replies"),
        ({"runs": ["./deploy.sh"]}, "bash scripts/deploy.sh", "cat deploy.sh"),
        ({"runs": ["gh"], "without_flags": ["--base dev"]}, "gh --base main", "gh --base=dev"),
        (LINT, "git commit && make lint", "make lint && git commit"),
        ({"runs": ["rm -rf"]}, "rm -r -f build", "rm -r build"),
        ({"runs": ["rm -rf"]}, "rm -R --force build", "rm -f -- -r"),
        ({"runs": ["sed -i"]}, "sed -Ei.bak s/a/b/ x", "sed -e -i x"),
        ({"runs": ["git commit -n"]}, "git commit -anm done", 'git commit -m"done"'),
        ({"runs": ["git commit --no-verify"]}, "git commit -n", "git commit -mn"),
        ({"runs": ["git add ."]}, "git add -v a.py ./", "git add ./a.py"),
        ({"runs": ["git add ."]}, 'cd sub && git add -- "$PWD"', "git add .gitignore"),
        ({"runs": ["git add docs/plans/"]}, "cd docs; git add plans/a.md", "git add plans/a"),
        ({"runs": ["git push"]}, "git push --no-verify", "git push -h"),
        ({"runs": ["pip install"]}, "pip3.12 install x", "pipx install x"),
        ({"runs": ["python"]}, "timeout 5 python3 a.py", "uv run python a.py"),
        ({"runs": ["python manage.py"]}, "uv run python manage.py", "python3 a.py"),
        ({"runs": ["pytest"], "unless_under": ["uv run"]}, "python -m pytest", "uv run pytest"),
        ({"runs": ["npm install"]}, "npm i -D x", "npm run i"),
        ({"runs": ["npm test"]}, "npm run test", "npm run test:e2e"),
        ({"runs": ["yarn run build"]}, "yarn build", "yarn add build"),
        ({"runs": ["find -n"]}, "find -n", "find . -name x"),
        (DRAFT, "gh pr new", "gh pr new -d"),
        (LINT, "make -n lint && git commit", "make -C . lint && git commit"),
        (LINT, "make lint; sed -i s/a/b/ x; git commit", "make lint; ls > log; git commit"),
        (ON_MAIN, "git checkout a.py && git commit", "git checkout fix && git commit"),
        (ON_MAIN, "git worktree add wt; git commit", "git worktree add -b x wt; cd wt; git commit"),
        (ON_MAIN | {"on_branch": ["*", "!main"]}, "git switch -c x; git commit", "git commit"),
        (SQL, "echo x >> db/1.sql", "cat db/1.sql > /tmp/db/1.sql"),
        (SQL, "ls | tee db/1.sql", "sed s/a/b/ db/1.sql"),
        (SQL, "cd db && sed -i '' -e s/a/b/ 1.sql", "sed -i s/db/x/ a.py"),
        (SQL, "rm -rf db", "git rm --cached db/1.sql"),
        (SQL, "git mv a.sql db", "cp db/1.sql a.sql"),
        (ANY, "cat > a.ts <<E\nlet a: any\nE", "echo 'a: any' | grep x > a.ts"),
        (ANY, "sed -i 's/: string/: any/' a.ts", "sed -i 's/: any/: string/' a.ts"),
        (ANY, "echo 'a: any' | tee a.ts", "echo 'a: any' > .git/COMMIT_EDITMSG"),
        (ON_MAIN, "git switch release/2 && git commit", "git checkout -b fix && git commit"),
    ],
)
def test_words_flags_and_conditions(guard, hits, passes):
    assert matches(guard, hits, edited=True)
    assert not matches(guard, passes, edited=True)


def test_unless_ran_asks_nothing_of_a_session_that_has_not_edited():
    assert not matches(LINT, "git commit")


def test_on_branch_does_not_match_a_detached_head():
    assert not matches(ON_MAIN, "git commit", branch=None)


@pytest.mark.parametrize(
    ("globs", "hits", "passes"),
    [
        (["migrations/**"], "/shop/migrations/a/1.sql", "/shop/db/migrations/1.sql"),
        (["migrations/"], "/shop/db/migrations/1.sql", "/shop/migrations.py"),
        (["*.ts"], "/shop/src/价格.ts", "/other/a.ts"),
        (["*.ts", "!*.test.ts"], "/shop/a.ts", "/shop/a.test.ts"),
        (["/文档/*.md"], "/shop/文档/a b.md", "/shop/a/文档/a.md"),
    ],
)
def test_globs_are_those_of_gitignore(globs, hits, passes):
    assert matches({"edits": globs}, ToolCall("/shop", edits=(Edit(hits),)))
    assert not matches({"edits": globs}, ToolCall("/shop", edits=(Edit(passes),)))


def test_adds_sees_only_the_lines_that_are_new():
    def edit(old, new):
        arguments = {"file_path": "a.ts", "old_string": old, "new_string": new}
        return matches({"adds": r"catch\s*\{\s*\}$"}, TOOLS.read("Edit", arguments, "/shop"))

    assert edit("a", "a\r\ncatch { }\r\n\ud83d")
    assert edit("catch {}", "catch {}\ncatch {}")
    assert not edit("catch {}\na", "catch {}\nb")
    assert not edit("catch {}", "")
    assert not edit("catch {}", "if (a) {\n    catch {}\n}")


def test_a_patchs_line_of_context_is_no_header():
    patch = "*** Begin Patch\n*** Update File: a.md\n@@\n *** Add File: db/x\n+y\n*** End Patch"
    assert not matches(SQL, TOOLS.read("apply_patch", {"command": patch}, "/shop"))


def test_a_patch_changes_both_ends_of_a_move():
    patch = (
        "*** Begin Patch\n*** Update File: a.ts\n*** Move to: ../b.ts\n@@\n-x\n+y\n*** End Patch"
    )
    call = TOOLS.read("apply_patch", {"command": patch}, "/shop/src")
    assert matches({"edits": ["src/a.ts"]}, call)
    assert matches({"edits": ["/b.ts"], "adds": "y"}, call)
    assert not matches({"adds": "x"}, call)


def test_a_pattern_that_would_backtrack_for_ever_ends():
    call = ToolCall("/shop", edits=(Edit("/shop/a", "a" * 100_000 + "!"),))
    assert not matches({"adds": "(a+)+$"}, call)


@pytest.mark.parametrize(
    "script", ["x" * 2_000_000, "(" * 5000, "env " * 50 + "ls"], ids=["long", "nested", "deep"]
)
def test_a_script_that_cannot_be_checked_in_time_is_given_up(script):
    with pytest.raises(TooComplex):
        steps_in(script, "/shop")


PIECES = [*"\"'`$(){}[]<>|&;\\\n\0 =#~\ud83d", "<<E", "cd", "git", "-C", "bash -c", "uv run", "--"]


@given(st.lists(st.sampled_from([*PIECES, "switch", "python -m", "mise", "timeout", " "])))
def test_no_text_makes_the_matcher_fail(pieces):
    assert not matches({"runs": ["git push"]}, "echo git push; " + "".join(pieces))

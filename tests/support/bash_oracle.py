"""Compares the matcher's reading of generated scripts with what real Bash does with them.

`python -m tests.support.bash_oracle 5000` runs that many. Every branch of a script is one that Bash
takes, since the matcher reports what may run.
"""

import os
import random
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from pipeline.guards.bash.shell import steps_in
from pipeline.guards.bash.words import Command

SYSTEM_PATH = "/usr/bin:/bin"
STUBS = ("one", "two", "three")
STUB = '#!/bin/sh\nprintf "%s\\037" "${0##*/}" "$(pwd -P)" "$@" "$END" > "$LOG/$$"\n'
WORDS = [
    *("push", "-f", "--base=main", "a/b.py", "测试", "x\\ y", "''", "a#b", "done", "fi", "%s"),
    *("'two; three'", '"two | three"', "'$(two)'", '"\\$(two)"', '"it\'s"', "'say \"x\"'"),
    *('-m"a b"', "pu'sh'", "$'a\\tb'", '"a\nb"', "\\;", '"a\\b"', "{x,y}.py", "'<<E'", '"#"'),
    *("$NAME", '"$NAME"', '"${NAME}s"', "\\\n  more", "'}'", '")"', "'`two`'"),
]
REDIRECTS = ["2>&1", "> /dev/null", "2>/dev/null", "< /dev/null", "&>/dev/null", ">> /dev/null"]
WRAPPERS = [
    *("env", "env A=1", "env -u A", "A=1", "A='x y' B=2", "timeout 9", "timeout -s KILL 9"),
    *("nice", "nice -n 5", "nice -n5", "nohup", "command", "stdbuf -o0", "env -C /"),
    *("flock /dev/null", "setsid -w"),
]
FOLDERS = ["a", "a/b", "c"]
MOVES = ["b", "..", "./b/", "../c", "-"]
BODIES = ["two", "EOFError\ntwo", " EOF\ntwo", "it's (", "| a | b |\n" * 800 + "two", "\\$(two)"]


class Grammar:
    def __init__(self, seed, top):
        self.random, self.top, self.names = random.Random(seed), top, 0
        self.pick, self.nesting = self.random.choice, 0

    def plain(self):
        program = self.pick(STUBS)
        forms = ["{}"] * 5 + ['"{}"', "\\{}", f"{self.top}/bin/{{}}"]
        words = [self.pick(WORDS) for _ in range(self.random.randrange(4))]
        if self.random.random() < 0.2:
            words.insert(self.random.randint(0, len(words)), self.pick(REDIRECTS))
        return " ".join([self.pick(forms).format(program), *words])

    def command(self, depth):
        """One command. None ends in a heredoc's body, so an operator may follow."""
        if depth == 0 or self.random.random() < 0.45:
            return self.plain()
        self.names += 1
        name = f"f{self.names}"

        def inner():
            return self.lines(depth - 1)

        def substituted():
            """Bash 5.2 itself misreads some heredocs inside `$( )`, so there are none."""
            self.nesting += 1
            text = inner()
            self.nesting -= 1
            return text

        def given():
            return shlex.quote(f"NAME='p q'\n{inner()}")

        forms = [
            lambda: f"{self.pick(WRAPPERS)} {self.plain()}",
            lambda: f"{self.pick(WRAPPERS)} timeout 9 {self.plain()}",
            lambda: f"( {inner()})",
            lambda: f"{{ {inner()}}}",
            lambda: f'{self.plain()} "$( {substituted()})"',
            lambda: f'{self.pick(STUBS)} "`{self.pick(STUBS)} push`"',
            lambda: f"OUT=$( {substituted()})",
            lambda: f"cat <( {substituted()})",
            lambda: f"bash {self.pick(['-c', '-eo pipefail -c'])} {given()}",
            lambda: f"flock /dev/null -c {shlex.quote(self.pick(STUBS) + ' push')}",
            lambda: f"env -S '{self.pick(STUBS)} push' -f",
            lambda: f"eval {shlex.quote(inner())}",
            lambda: f"echo {given()} | bash",
            lambda: f"if {self.plain()}; then {inner()}fi",
            lambda: f"if [[ -z x && ( a < b ) ]]; then :; else {inner()}fi",
            lambda: f"for NAME in u 'v w'; do {inner()}done",
            lambda: f"while {self.plain()}; do {inner()}break; done",
            lambda: f"case x in a|b) ;; (x) {inner()};; esac",
            lambda: f"{{ {name}() {{ {self.pick(STUBS)} \"$@\"; {inner()}}}; {name} a 'b c'; }}",
            lambda: f"{{ {name}() {{ two never; }}; (( 1 << 2 )); }}",
            lambda: f"{self.pick(['cd', 'pushd'])} {self.top}/{self.pick(FOLDERS)} >/dev/null",
            lambda: f"{{ cd {self.top}/a && cd {self.pick(MOVES)}; }} >/dev/null",
            lambda: f"NAME={self.pick(['push', chr(39) + 'r s' + chr(39)])}",
            lambda: f"{self.plain()} > {self.top}/out/{name}",
            lambda: f"echo x | tee {self.top}/out/{name} >/dev/null",
        ]
        return self.pick(forms)()

    def chain(self, depth):
        text = self.command(depth)
        for _ in range(self.random.choice([0, 0, 1, 1, 2, 4])):
            joint = self.pick([" && ", " | ", " |& ", " &&\n", " |\n", " && false || "])
            text += joint + self.command(depth)
        return text

    def line(self, depth):
        kind = 1 if self.nesting else self.random.random()
        if kind < 0.12:
            start, end = self.pick([("<<EOF", "EOF"), ("<<'EOF'", "EOF"), ("<<-EOF", "\tEOF")])
            rest = self.pick(["", f"; {self.pick(STUBS)} x", f" && {self.pick(STUBS)}", " | cat"])
            reader = self.pick(["cat >/dev/null", *STUBS])
            return f"{reader} {start}{rest}\n{self.pick(BODIES)}\n{end}\n"
        if kind < 0.16:
            return f"bash <<'END{depth}'\nNAME='p q'\n{self.plain()}\nEND{depth}\n"
        return self.chain(depth) + self.pick(["\n", "; ", " # two; it's\n", "\n\n", " & wait; "])

    def lines(self, depth):
        return "".join(self.line(depth) for _ in range(self.random.randint(1, 2)))


def by_bash(script, top):
    """The stubs that ran, each with its folder and its words, and the files that were written."""
    for name in ("log", "out"):
        shutil.rmtree(top / name, ignore_errors=True)
        (top / name).mkdir()
    env = {"PATH": f"{top}/bin:{SYSTEM_PATH}", "LOG": f"{top}/log", "END": "end", "HOME": str(top)}
    options = {"cwd": top, "env": env, "stdin": subprocess.DEVNULL, "capture_output": True}
    done = subprocess.run(["bash", "-c", script], timeout=60, **options)
    assert b"syntax error" not in done.stderr, script
    ran = (path.read_text().split("\x1f")[:-2] for path in (top / "log").iterdir())
    return Counter(map(tuple, ran)), set(map(str, (top / "out").iterdir()))


def by_matcher(script, top):
    """The scripts print nothing, so a word that is only a substitution is empty."""
    steps = steps_in(script, str(top))
    ran = Counter(
        (step.program, step.folder, *(_without_substitution(word) for word in step.arguments))
        for step in steps
        if isinstance(step, Command) and step.program in STUBS
    )
    return ran, {step.path for step in steps if not isinstance(step, Command)}


def _without_substitution(word):
    return "" if word.startswith("$( ") or (word[:1] == "`" and word.endswith(" push`")) else word


def disagreements(seeds, top):
    for name in ("bin", "a/b", "c"):
        (top / name).mkdir(parents=True)
    for name in STUBS:
        (top / "bin" / name).write_text(STUB)
        (top / "bin" / name).chmod(0o755)
    for seed in seeds:
        script = "NAME='p q'\n" + Grammar(seed, top).lines(depth=2)
        if (real := by_bash(script, top)) != (read := by_matcher(script, top)):
            yield seed, script, real[0] - read[0], read[0] - real[0], real[1] ^ read[1]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        found = list(disagreements(range(int(sys.argv[1])), Path(os.path.realpath(folder))))
    for each in sorted(found, key=lambda each: len(each[1]))[:5]:
        print(*each, sep="\n", end="\n\n")
    print(f"{len(found)} of {sys.argv[1]} scripts differ")

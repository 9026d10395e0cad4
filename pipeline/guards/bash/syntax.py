"""Parses Bash into commands and words. Anything left unclosed ends where the script does.

Only what decides which commands run, where, and with which words is kept. So `if`, `while` and
`case` become plain groups of commands.
"""

import re
from collections.abc import Collection
from typing import NamedTuple

from pipeline.guards.bash.words import TooComplex

_MAX_DEPTH = 40
_BLANKS = re.compile(r"(?:[ \t\r]+|\\\r?\n|#[^\n]*)*+")
_PLAIN = re.compile(r"""[^ \t\r\n|&;()<>\\'"`$]+""")
_IN_QUOTES = re.compile(r'[^"\\`$]+')
_IN_BRACES = re.compile(r"""[^}\\'"`$]+""")
_SINGLE_QUOTED = re.compile(r"'([^']*)'?")
_ANSI_QUOTED = re.compile(r"\$'((?:[^'\\]|\\.)*+)'?", re.DOTALL)
_BACKTICKED = re.compile(r"`((?:[^`\\]|\\.)*+)`?", re.DOTALL)
_VARIABLE = re.compile(r"\$(?:(\w+|[@*#?$!-])|\{(\w+)\})")
_RESERVED = re.compile(r"(?:[a-z]+|[{}!]|\[\[)(?=[\s;&|()<>]|\Z)")
_REDIRECT = re.compile(r"(\d*|&)(<<<|<<-?|<>|[<>]&|>>|>\||[<>])(?!\()")
_OPERATOR = re.compile(r";;&?|;&|&&|\|\||\|&|[;&|]")
_FUNCTION = re.compile(
    r"(?:function[ \t]+([\w.:-]+)(?:[ \t]*\([ \t]*\))?|([\w.:-]+)[ \t]*\([ \t]*\))"
)
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_PARENTHESES = re.compile(r"[()]")
_TIME_OPTION = re.compile(r"[ \t]+-p\b")
_CLOSER = {"if": "fi", "while": "done", "until": "done", "{": "}"}
_CONNECTING = ("then", "elif", "else", "do", "!", "time", "coproc")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}


class Piece(NamedTuple):
    """A part of a word. Text that only the shell can expand is kept as it was written."""

    text: str
    quoted: bool = False
    variable: str = ""
    script: "Script | None" = None
    """The commands of a substitution."""


Word = list[Piece]


class Redirect(NamedTuple):
    descriptor: str
    operator: str
    target: Word
    """The file, or the body of a heredoc."""


class Simple(NamedTuple):
    assignments: list[Word]
    words: list[Word]
    redirects: list[Redirect]


class Group(NamedTuple):
    body: "Script"
    is_subshell: bool = False
    redirects: Collection[Redirect] = ()
    reads_a_pipe: bool = False


class Loop(NamedTuple):
    variable: str
    values: list[Word]
    body: "Script"


class Function(NamedTuple):
    name: str
    body: "Script"


Node = Simple | Group | Loop | Function
Script = list[Node]


class Parser:
    def __init__(self, text: str, depth: int = 0) -> None:
        self._text = text
        self._at = 0
        self._depth = depth
        self._heredocs: list[tuple[Word, str, bool, bool]] = []
        """Heredocs that start on the next line: (body to fill, delimiter, quoted, strip tabs)."""

    def _take(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        if found := pattern.match(self._text, self._at):
            self._at = found.end()
        return found

    def _skip(self, text: str) -> bool:
        is_next = self._text.startswith(text, self._at)
        self._at += len(text) * is_next
        return is_next

    def _next(self) -> str:
        """Skip blanks and a comment, and return the next character."""
        self._take(_BLANKS)
        return self._text[self._at : self._at + 1]

    def _skip_lines(self) -> None:
        while self._next() == "\n":
            self._at += 1
            self._read_heredocs()

    def _reserved(self) -> str:
        found = _RESERVED.match(self._text, self._at)
        return found[0] if found else ""

    def _deeper(self, step: int) -> None:
        self._depth += step
        if self._depth > _MAX_DEPTH:
            raise TooComplex

    def script(self, closer: str = "") -> Script:
        """Parse commands up to a closing word or bracket, which is left for the caller."""
        self._deeper(1)
        nodes: Script = []
        chain_start, is_piped = 0, False
        while True:
            self._skip_lines()
            character = self._next()
            if not character or (closer and closer in (character, self._reserved())):
                break
            if closer == "esac" and self._text.startswith((";;", ";&"), self._at):
                break
            start = self._at
            node = self._command()
            self._next()
            if closer == "esac" and self._text.startswith((";;", ";&"), self._at):
                operator = ""
            else:
                operator = found[0] if (found := self._take(_OPERATOR)) else ""
            # Each part of a pipeline is a subshell, and so is a chain that goes to the background.
            is_in_pipeline, is_piped = is_piped, operator in ("|", "|&")
            nodes.append(
                Group([node], True, (), is_in_pipeline) if is_in_pipeline or is_piped else node
            )
            if operator == "&":
                nodes[chain_start:] = [Group(nodes[chain_start:], True)]
            if operator not in ("&&", "||", "|", "|&"):
                chain_start = len(nodes)
            self._at += self._at == start
        self._deeper(-1)
        return nodes

    def _closed(self, closer: str) -> Script:
        body = self.script(closer)
        self._skip(closer)
        return body

    def _command(self) -> Node:
        while (word := self._reserved()) in _CONNECTING:
            self._at += len(word)
            self._take(_TIME_OPTION)
            self._skip_lines()
        node: Node
        if function := self._take(_FUNCTION):
            self._skip_lines()
            self._deeper(1)
            node = Function(function[1] or function[2], [self._command()])
            self._deeper(-1)
            return node
        if self._skip_arithmetic("(("):
            node = Group([])
        elif self._skip("("):
            node = Group(self._closed(")"), True)
        elif word in _CLOSER and self._skip(word):
            node = Group(self._closed(_CLOSER[word]))
        elif word in ("for", "select") and self._skip(word):
            node = self._loop()
        elif word == "case" and self._skip(word):
            node = self._case()
        elif word == "[[":
            node = _expanded_only(self._words_before("]]"))
        else:
            return self._simple()
        redirects = []
        while self._next() and (found := self._take(_REDIRECT)):
            redirects.append(self._redirect(found))
        return Group([node], redirects=redirects) if redirects else node

    def _skip_arithmetic(self, opening: str) -> bool:
        """Skip an arithmetic `((…))`, but not two subshells that happen to open together."""
        if not self._text.startswith(opening, self._at):
            return False
        depth = 1
        for found in _PARENTHESES.finditer(self._text, self._at + len(opening), self._at + 1000):
            depth += 1 if found[0] == "(" else -1
            if not depth:
                is_arithmetic = self._text.startswith("))", found.start())
                self._at = found.end() + 1 if is_arithmetic else self._at
                return is_arithmetic
        return False

    def _words_before(self, end: str) -> list[Word]:
        """The words up to and without `end`. Operators between them are passed over."""
        words = []
        while self._next() and not self._skip(end):
            words.append(word := self._word())
            self._at += not word
        return words

    def _loop(self) -> Node:
        self._next()
        words = []
        if not self._skip_arithmetic("(("):
            while self._next() and self._reserved() != "do" and (word := self._word()):
                words.append(word)
        return Loop(words[0][0].text if words else "", words[2:], self._closed("done"))

    def _case(self) -> Node:
        self._next()
        body: Script = [_expanded_only([self._word()])]
        self._skip_lines()
        self._skip("in")
        while True:
            self._skip_lines()
            if not self._next() or (self._reserved() == "esac" and self._skip("esac")):
                return Group(body)
            self._words_before(")")
            body += self.script("esac")
            self._take(_OPERATOR)

    def _simple(self) -> Simple:
        command = Simple([], [], [])
        while self._next():
            if found := self._take(_REDIRECT):
                command.redirects.append(self._redirect(found))
                continue
            is_assignment = _ASSIGNMENT.match(self._text, self._at)
            if not (word := self._word()):
                break
            if is_assignment and word[-1].text.endswith("=") and self._skip("("):
                word += [Piece("(…)", script=[_expanded_only(self._words_before(")"))])]
            is_prefix = is_assignment and not command.words
            (command.assignments if is_prefix else command.words).append(word)
        return command

    def _redirect(self, found: re.Match[str]) -> Redirect:
        self._next()
        target = self._word()
        if found[2] in ("<<", "<<-"):
            delimiter, is_quoted = "".join(p.text for p in target), any(p.quoted for p in target)
            self._heredocs.append((target := [], delimiter, is_quoted, found[2] == "<<-"))
        return Redirect(found[1], found[2], target)

    def _read_heredocs(self) -> None:
        waiting, self._heredocs = self._heredocs, []
        for body, delimiter, is_quoted, loses_tabs in waiting:
            tabs = r"\t*" if loses_tabs else ""
            last_line = re.compile(
                rf"^{tabs}{re.escape(delimiter)}(?:\r?\n|\Z|(?=\)))", re.MULTILINE
            )
            end = last_line.search(self._text, self._at)
            text = self._text[self._at : end.start() if end else None]
            self._at = end.end() if end else len(self._text)
            text = re.sub(r"(?m)^\t+", "", text) if loses_tabs else text
            body += [Piece(text, True)] if is_quoted else Parser(text, self._depth)._quoted("")

    def _word(self) -> Word:
        word: Word = []
        while True:
            start = self._at
            if found := self._take(_PLAIN):
                word.append(Piece(found[0]))
            elif found := self._take(_SINGLE_QUOTED):
                word.append(Piece(found[1], True))
            elif found := self._take(_ANSI_QUOTED):
                text = re.sub(r"\\(.)", lambda each: _ESCAPES.get(each[1], each[1]), found[1])
                word.append(Piece(text, True))
            elif self._skip('"') or self._skip('$"'):
                word += self._quoted('"')
            elif self._skip("\\\n") or self._skip("\\\r\n"):
                continue
            elif self._skip("\\"):
                word.append(Piece(self._text[self._at : self._at + 1], True))
                self._at += 1
            elif self._skip("<(") or self._skip(">("):
                script = self._closed(")")
                word.append(Piece(self._text[start : self._at], True, script=script))
            elif piece := self._expansion(quoted=False):
                word.append(piece)
            else:
                return word

    def _quoted(self, closer: str) -> Word:
        """The inside of double quotes or, with no closer, all of a heredoc."""
        word = [Piece("", True)]
        while self._at < len(self._text) and not (closer and self._skip(closer)):
            pair = self._text[self._at : self._at + 2]
            if found := self._take(_IN_QUOTES):
                word.append(Piece(found[0], True))
            elif piece := self._expansion(quoted=True):
                word.append(piece)
            else:
                is_escape = len(pair) == 2 and pair[0] == "\\" and pair[1] in f"$`\\\n{closer}"
                word.append(Piece(pair[is_escape].strip("\n"), True))
                self._at += 1 + is_escape
        return word

    def _expansion(self, quoted: bool) -> Piece | None:
        start, script = self._at, None
        if found := self._take(_VARIABLE):
            return Piece(found[0], quoted, found[1] or found[2])
        if found := self._take(_BACKTICKED):
            inner = re.sub(r'\\([$`\\"])' if quoted else r"\\([$`\\])", r"\1", found[1])
            script = Parser(inner, self._depth).script()
        elif self._skip_arithmetic("$(("):
            pass
        elif self._skip("$("):
            script = self._closed(")")
        elif self._skip("${"):
            script = self._braced()
        elif not self._skip("$"):
            return None
        return Piece(self._text[start : self._at], quoted, script=script)

    def _braced(self) -> Script:
        """The substitutions inside `${…}`."""
        self._deeper(1)
        word: Word = []
        while self._at < len(self._text) and not self._skip("}"):
            if self._skip('"'):
                word += self._quoted('"')
            elif piece := self._expansion(quoted=True):
                word.append(piece)
            elif not (self._take(_IN_BRACES) or self._take(_SINGLE_QUOTED)):
                self._at += 2
        self._deeper(-1)
        return [_expanded_only([word])]


def _expanded_only(words: list[Word]) -> Simple:
    """A command that does nothing but run the substitutions in these words."""
    return Simple([], [[Piece(":")], *words], [])

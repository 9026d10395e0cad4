"""Made-up hosts, which hold the seam to what docs/architecture.md promises a host's author.

`python -m tests.support.other_hosts ARGUMENTS` is sca with their lines added to the registry.
"""

import json
import os
from pathlib import Path

import msgspec

from hosts.agent import Login, Reply
from hosts.database import Database
from hosts.events import Event, Head, Transcript
from hosts.failures import failure, recognise
from hosts.host import Instructions
from hosts.lines import read_lines
from hosts.listing import list_files
from hosts.program import Program
from hosts.reader import Reader, decode_or_none
from hosts.registry import HOSTS


class Row(msgspec.Struct):
    who: str = ""
    text: str = ""
    diary: str = ""
    folder: str = ""


class DiaryReader(Reader[Row]):
    decoder = msgspec.json.Decoder(Row)

    def is_read(self, line):
        return True

    def take(self, row):
        if row.who == "human":
            self.add_message(row.text, None, None)
        elif row.who == "agent":
            self.add("assistant_text", row.text)


class DiaryCli(Program):
    name = package = "diary"

    def withheld(self, env):
        return set()

    def login(self, env):
        return Login(True, "logged in")

    def job_variables(self):
        return ()

    def ask(self, request):
        done = self.start([], self.environment(), request.prompt)
        if done.status:
            raise failure(recognise(done.last_words) or "agent_crashed", self.name, done.last_words)
        return Reply(done.stdout.decode())


class Diary:
    """Written exactly as the manual of sca 0.1.0 said."""

    name, title, head_lines = "diary", "Diary", 1
    home_variable, session_variable = "DIARY_HOME", "DIARY_SESSION"

    def home(self):
        return Path.home() / ".diary"

    def transcripts(self):
        return list_files(str(self.home()), 0, (".jsonl",))

    def live_transcripts(self, workspace):
        return list(map(Path, self.transcripts()))

    def retention_days(self):
        return None

    def head(self, path):
        row = decode_or_none(DiaryReader.decoder, next(read_lines(path), (0, b""))[1])
        return Head("diary", row.diary, row.folder, "interactive") if row and row.diary else None

    def read(self, head, lines, message_chars, call_chars):
        return DiaryReader(head, message_chars, call_chars).read(lines)

    def cli(self, tuning):
        return DiaryCli(self.home(), tuning)

    def instructions(self, checkout, shared):
        return Instructions((checkout or self.home()) / "DIARY.md")

    def skill_folder(self):
        return self.home() / "skills"


class Chats(Database):
    def stamp_query(self, database):
        return "SELECT id, 0 AS size, updated * 1000000 AS changed FROM chat"

    def head_of(self, database, session_id):
        row = database.execute("SELECT folder FROM chat WHERE id = ?", [session_id]).fetchone()
        return row and Head("vault", session_id, row[0], "interactive")

    def read_rows(self, database, head, message_chars, call_chars, observe):
        query = "SELECT turns FROM chat WHERE id = ?"
        [turns] = database.execute(query, [head.session_id]).fetchone()
        kinds = ("user_text", "assistant_text")
        events = [Event(kinds[n % 2], n + 1, text) for n, text in enumerate(json.loads(turns))]
        return Transcript(head, events, len(events), 0, True)


class Vault:
    """The least that a host can be: one database, and no CLI, instruction file or skill."""

    name, title, home_variable = "vault", "Vault", ""

    def home(self):
        return Path.home() / ".vault"

    def transcripts(self):
        for path in list_files(str(self.home()), 0, (".db",)):
            yield from Chats().locators(path)

    def source(self):
        return Chats()


if __name__ == "__main__":
    from sca_main import main

    HOSTS["vault"] = "__main__:Vault"
    if os.environ.get("WITH_DIARY"):
        HOSTS["diary"] = Diary()
    main()

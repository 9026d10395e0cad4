"""Replays histories night by night: how soon does a drain show a lesson? See docs/benchmarks.md."""

import json
import math
import shlex
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from benchmarks.judgement import answer_folder, label_agent
from benchmarks.judgement.history import ALL_TIME, Replay
from benchmarks.judgement.lesson_labels import (
    LabelledLesson,
    Labels,
    Match,
    figures,
    listing_of,
    tally_of,
)
from benchmarks.judgement.score import share
from pipeline.base.secrets import mask
from pipeline.decisions.lessons import all_lessons
from pipeline.storage.catalog import Catalog
from pipeline.storage.root import Root
from runner.rules.compiling import rebuild
from runner.rules.hook_install import hook_argv

_DAY = 86400
_DRAIN_TIME = 22.5 * 3600
"""The default schedule's time of day, taken as UTC."""


def _night_after(at: float) -> float:
    return math.ceil((at - _DRAIN_TIME) / _DAY) * _DAY + _DRAIN_TIME


class _Nights:
    def __init__(self, source: Path, folder: Path, code: Path | None) -> None:
        whole = Replay(source, folder / f"{source.name}-whole")
        whole.add(whole.transcripts)
        self.labels = Labels(source, Catalog(Root(whole.root)))
        self.replay = Replay(source, folder / source.name, code)
        self.total: Counter[str] = Counter()
        self.shown: dict[str, float] = {}
        """The night on which each label first had a lesson."""
        self.adopted: dict[str, float] = {}
        rows = self.replay.rows.values()
        self.nights = sorted({_night_after(at) for own in rows for at, _ in own if at})
        main = (own for path, own in self.replay.rows.items() if "subagents" not in path.parts)
        self._starts = sorted(next(filter(None, (at for at, _ in own)), 0) for own in main)

    def label_agent(self) -> str:
        rules_of: dict[str, list[str]] = {}
        for label in self.labels.lessons:
            for each in self.labels.sayings[label.name]:
                rules_of.setdefault(label_agent.start_of(mask(each.text)), []).append(label.rule)
        path = self.replay.home / "labels.json"
        path.write_text(json.dumps(rules_of))
        return shlex.join([sys.executable, "-IS", label_agent.__file__, str(path)])

    def matches(self) -> list[Match]:
        return self.labels.matches(all_lessons(Catalog(Root(self.replay.root))).values())

    def run(self, agent: str, accepts_offers: bool) -> None:
        log = self.replay.home / "prompts.log"
        # The prompts are counted as the agent gets them, repairs included.
        logged = shlex.join(["/bin/sh", "-c", f"/usr/bin/tee -a {shlex.quote(str(log))} | {agent}"])
        for night in self.nights:
            self.replay.add(self.replay.transcripts, night)
            options = "--timeout", "6h", "--agent-command", logged
            result = self.replay.sca("drain", *ALL_TIME, *options)
            self.total.update(calls=result["model_calls"], failures=len(result["failed"]))
            for match in self.matches():
                self.shown.setdefault(match.label.name if match.label else "", night)
            next_start = next((at for at in self._starts if at > night), math.inf)
            if accepts_offers and next_start < math.inf:
                self._accept_offers(next_start)
            typer.echo(f"{self.replay.home.name}: {self.nights.index(night) + 1} nights", err=True)
        self.total["prompt bytes"] = log.stat().st_size

    def _accept_offers(self, at: float) -> None:
        """Start a session through the real hook, and answer `sca yes` to each offer."""

        def send(**fields: str) -> bytes:
            sent = json.dumps({"session_id": str(at), "cwd": str(self.replay.checkout), **fields})
            argv, env = hook_argv(Root(self.replay.root)), self.replay.env
            done = subprocess.run(argv, input=sent.encode(), env=env, capture_output=True)
            return done.stdout

        rebuild(Root(self.replay.root))
        answer = send(hook_event_name="SessionStart", source="startup")
        while b"you have said this" in answer:
            answer = send(hook_event_name="UserPromptSubmit", prompt="sca yes")
        for match in self.matches():
            if match.label and match.lesson.state == "adopted":
                self.adopted.setdefault(match.label.name, at)

    def count(self, label: LabelledLesson) -> None:
        firsts: dict[str, float] = {}
        for each in sorted(self.labels.sayings[label.name], key=lambda each: each.said.at):
            firsts.setdefault(each.said.session_id, each.said.at)
        repeat_night = _night_after([*firsts.values(), 0][1])
        shown, week = self.shown.get(label.name, math.inf), 7 * _DAY
        weeks = (self.nights[0] + week * n for n in range(1, 1000))
        moments = {
            "possible": repeat_night,
            "after it showed": shown,
            "offered": self.adopted.get(label.name, math.inf),
            "weekly": next((at for at in weeks if at >= shown), math.inf),
        }
        self.total["in time"] += shown <= repeat_night
        for said in self.labels.late(label):
            self.total.update(["late", *(name for name, at in moments.items() if said.at >= at)])
        entries = Catalog(Root(self.replay.root)).entries()
        episodes = {key for entry in entries for key in entry.episode_keys.split()}
        for each in self.labels.sayings[label.name]:
            if each.said.form == "correction":
                self.total.update(corrections=1, episodes=each.key in episodes)


def main(
    histories: Annotated[list[Path], typer.Argument(help="Folders, each with a lessons.json.")],
    answers: Annotated[Path, typer.Option(help="A folder of prompts and answers. It waits.")],
    from_labels: Annotated[bool, typer.Option(help="The labels stand in for the model.")] = False,
    offers: Annotated[bool, typer.Option(help="A user accepts each offer.")] = False,
    code: Annotated[Path | None, typer.Option(help="Run this checkout of sca.")] = None,
) -> None:
    """Drain once for each day with a session, and score the lessons as they stood each night."""
    total: Counter[str] = Counter()
    lessons, real = {}, answer_folder.agent_command(answers, waits=True)
    for source in map(Path.resolve, histories):
        nights = _Nights(source, answers.resolve(), code)
        nights.run(nights.label_agent() if from_labels else real, offers)
        for label in nights.labels.clear:
            nights.count(label)
        matches = nights.matches()
        total += nights.total + tally_of(matches, nights.labels.lessons)
        lessons[source.name] = listing_of(matches, nights.labels.lessons)
    late_ones = {
        "late sayings after the night of the repeat": "possible",
        "late sayings after their lesson showed": "after it showed",
        "late sayings with their rule in effect, from offers": "offered",
        "the same, from a weekly inbox": "weekly",
    }
    report = {
        "shown on the night of their second session": share(total["in time"], total["clear"]),
        **figures(total),
        **{title: share(total[key], total["late"]) for title, key in late_ones.items()},
        "labelled corrections with an episode": share(total["episodes"], total["corrections"]),
        **{key: total[key] for key in ("calls", "prompt bytes", "failures")},
        "lessons": lessons,
    }
    typer.echo(json.dumps(report, indent=2, ensure_ascii=False))


if __name__ == "__main__":
    typer.run(main)

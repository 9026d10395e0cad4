"""Shows episodes (the times the user corrected an agent) on a terminal."""

from dataclasses import replace

from pipeline.base.text import counted, shorten
from pipeline.decisions.corrections import EpisodeBrief, Search
from runner.base.screen import Screen, when, wrapped
from runner.views.cards import folder_name
from runner.views.review import quote

_MOST_ON_A_TERMINAL = 20
_ISSUE_CHARS = 100


def _show_episode(screen: Screen, episode: EpisodeBrief, place: str) -> None:
    facts = (when(episode.at), place, episode.rule_id or episode.lesson_id)
    screen.say(" · ".join(filter(None, facts)), "dim")
    width = screen.console.width - 2
    screen.say(wrapped(f"“{episode.quote}”", width), indent=2)
    screen.say(wrapped(shorten(episode.issue, _ISSUE_CHARS), width, "cyan"), indent=2)


def show_episodes(screen: Screen, episodes: list[EpisodeBrief]) -> None:
    """One record's episodes."""
    for episode in episodes:
        screen.say()
        _show_episode(screen, episode, episode.episode_id or "")


def show_corrections(screen: Screen, found: list[EpisodeBrief], search: Search) -> None:
    """Print corrections oldest first, so that the latest stay in view above the prompt."""
    shown = found[:_MOST_ON_A_TERMINAL] if screen.console.is_terminal else found
    for episode in reversed(shown):
        project = "" if search.project else f"{folder_name(episode.project)} · "
        _show_episode(
            screen, replace(episode, quote=quote(episode.quote)), project + episode.record_id[:12]
        )
        screen.say()
    place = f" in {folder_name(search.project)}" if search.project else ""
    if not found:
        screen.say(f"No correction{place} fits. `sca drain` analyses new sessions.")
        return
    unruled = sum(each.lesson_id is None for each in found)
    screen.say(f"{counted(len(found), 'correction')}{place}, {unruled:,} with no rule or proposal.")
    if len(shown) < len(found):
        screen.say(f"These are the latest {len(shown)}. Add words, or `--text | less` for all.")
    screen.say("`sca review ID` opens one. `sca rules --add TEXT` makes a rule.", "dim")

"""Draws docs/inbox.svg: a card of the inbox, on the demo's sessions."""

import io
import tempfile
from pathlib import Path

from rich.console import Console

from pipeline.decisions.agenda import agenda_for
from pipeline.decisions.cards import card_for
from pipeline.decisions.lessons import all_lessons, waiting_lessons
from pipeline.storage.catalog import Catalog
from runner.base.screen import Screen
from runner.base.settings import default_settings
from runner.demo.stage import EARLIER, REPLAY, Stage
from runner.views.cards import lesson_sheet
from runner.views.inbox_keys import FOLDER, LESSON_KEYS, WALK_KEYS
from runner.views.pager import room_for_body, show_page

PICTURE = Path(__file__).parents[1] / "docs" / "inbox.svg"
# Rich's own template loads a font from the web.
_TEMPLATE = """\
<svg class="rich-terminal" viewBox="0 0 {width} {height}" xmlns="http://www.w3.org/2000/svg">
<style>
.{unique_id}-matrix {{ font: {char_height}px/{line_height}px Menlo, monospace; }}
.{unique_id}-title {{ font: bold 18px sans-serif; }}
{styles}
</style>
<defs>{lines}</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">{backgrounds}
<g class="{unique_id}-matrix">{matrix}</g></g>
</svg>
"""

if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        stage = Stage(Path(folder).resolve())
        stage.become_home()
        stage.add_sessions(EARLIER)
        settings = default_settings(since="30d", agent_command=REPLAY)
        stage.drain(settings, recap_only=True).run()
        stage.drain(settings).run()
        lessons = all_lessons(Catalog(stage.root))
        groups = agenda_for(waiting_lessons(lessons.values()), lessons).cards
        # Rich squeezes wide letters in a picture, and the first card has a Chinese quote.
        card = card_for(stage.root, groups[-1][0], 3)
    screen = Screen()
    screen.console = Console(
        file=io.StringIO(), record=True, width=80, height=24, color_system="truecolor"
    )
    keys, place = [*LESSON_KEYS, FOLDER, *WALK_KEYS], f"{len(groups)} of {len(groups) + 1}"
    show_page(screen, lesson_sheet(screen, card, place, room_for_body(screen, keys, "")), keys)
    screen.console.save_svg(str(PICTURE), title="sca inbox", code_format=_TEMPLATE, unique_id="sca")

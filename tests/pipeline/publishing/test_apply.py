"""The one command that writes an instruction file."""

import re

from markdown_it import MarkdownIt

from tests.support.harness import snapshot
from tests.support.publishing import RULE, apply, holders
from tests.support.transcripts import Claude, corrected


def test_nothing_is_written_without_a_yes(sca, rule_id):
    refused = sca("apply", cwd=sca.project, exit=2)
    assert refused["error"]["code"] == "confirmation_required"
    assert f"+{RULE} <!--" in apply(sca, "--dry-run")["files"][0]["diff"]
    assert list(sca.project.iterdir()) == []
    assert (apply(sca)["written"], apply(sca)["written"]) == (True, False)
    assert "not like that" not in (sca.project / "AGENTS.md").read_text()


def test_a_later_import_leaves_the_rule_in_one_file(sca, rule_id):
    claude = sca.project / "CLAUDE.md"
    claude.write_text("Mine\n")
    apply(sca)
    claude.write_text("@AGENTS.md\n" + claude.read_text())
    apply(sca)
    assert (holders(sca.project), claude.read_text()) == (["AGENTS.md"], "@AGENTS.md\nMine\n")


def test_line_ends_bom_mode_and_symlink_are_kept(sca, rule_id):
    agents, original = sca.project / "AGENTS.md", "\ufeff# 商店\r\n\r\nMine  \r\n".encode()
    agents.write_bytes(original)
    agents.chmod(0o640)
    (sca.project / "CLAUDE.md").symlink_to("AGENTS.md")
    apply(sca)
    data = agents.read_bytes()
    assert data.startswith(original) and data.count(RULE.encode()) == 1
    assert data.count(b"\n") == data.count(b"\r\n")
    assert agents.stat().st_mode & 0o777 == 0o640 and (sca.project / "CLAUDE.md").is_symlink()
    sca("rules", "--revoke", rule_id)
    apply(sca)
    assert agents.read_bytes() == original


def test_a_teammates_rule_and_a_hand_edit_stay_when_rules_are_revoked(sca, rule_id):
    edited = sca.accept(sca.analysed(corrected(Claude, sca.project, "Run make test")))
    apply(sca)
    agents = sca.project / "AGENTS.md"
    theirs = "<!-- sca:rule-0123456789abcdef 00000000 -->\n- Their rule\n<!-- sca:end -->\nAfter"
    agents.write_text(
        agents.read_text().replace("make test", "make check").replace("<!-- sca:end -->", theirs)
    )
    for each in (rule_id, edited):
        sca("rules", "--revoke", each)
    assert edited in apply(sca)["warnings"][0]
    text = agents.read_text()
    assert RULE not in text and "- Run make check " in text and text.endswith(f"{theirs}\n")


def test_broken_markers_or_another_encoding_change_no_byte(sca, rule_id):
    begin, end = b"<!-- sca:begin -->\n", b"<!-- sca:end -->\n"
    cases = dict.fromkeys((begin, end, end + begin, (begin + end) * 2), "block_damaged")
    cases |= dict.fromkeys(("规则".encode("utf-16"), b"a\rb\r"), "file_unreadable")
    for content, code in cases.items():
        (sca.project / "CLAUDE.md").write_bytes(content)
        before = snapshot(sca.home)
        assert apply(sca, exit=2)["error"]["code"] == code
        assert snapshot(sca.home) == before


def test_a_rules_text_stays_text(sca):
    text = "x\n<!-- sca:end -->\n---\n```\n# Title\n- > ~~~\n"
    text += "<img src=x> ![a](b) @~/.ssh/id `List<T>` \x1b[2J"
    sca.accept(sca.analysed(corrected(Claude, sca.project, text)))
    target = sca.project / "CLAUDE.md"
    target.write_text("Mine")
    apply(sca)
    assert not apply(sca)["written"]
    written = target.read_text()
    assert written.count("<!-- sca:end -->") == 1 and "\x1b" not in written
    html = MarkdownIt("commonmark").render(written)
    assert not re.search("<(img|pre|hr|h1)", html) and html.count("<h2>") == 1
    assert "<code>@~/.ssh/id</code> <code>List&lt;T&gt;</code>" in html


def test_code_in_a_rule_is_written_exactly(sca):
    sca.accept(
        sca.analysed(corrected(Claude, sca.project, "Use `<!-- x -->`:\n```sh\n# a <b> @c\n```"))
    )
    apply(sca)
    assert (
        "- Use `<!-- x -->`:\n  ```sh\n  # a <b> @c\n  ```\n"
        in (sca.project / "CLAUDE.md").read_text()
    )


def test_user_rules_go_to_the_users_files_and_memory_rules_to_none(sca, home):
    sca.accept(sca.analysed(corrected(Claude, sca.project)), "--scope", "user")
    memory = sca.analysed(corrected(Claude, sca.project, "A memory"))
    sca.review(memory, "edit_content", "--target-kind", "memory")
    sca.accept(memory)
    assert "--scope user" in apply(sca)["warnings"][0] and list(sca.project.iterdir()) == []
    assert [each["path"] for each in apply(sca, "--scope", "user")["files"]] == [
        str(home / ".claude/CLAUDE.md")
    ]


def test_applying_in_the_home_folder_leaves_the_user_wide_rules(sca, home):
    sca.accept(sca.analysed(corrected(Claude, sca.project)), "--scope", "user")
    sca.accept(sca.analysed(corrected(Claude, home, "Only at home")))
    apply(sca, "--scope", "user")
    user_file = home / ".claude" / "CLAUDE.md"
    assert [each["path"] for each in apply(sca, "--workspace", home)["files"]] == [
        str(home / "CLAUDE.md")
    ]
    apply(sca, "--workspace", home, "--file", user_file)
    assert RULE in user_file.read_text()


def test_a_hard_link_stays_one_file_and_gets_the_rule_once(sca, rule_id):
    agents, claude = sca.project / "AGENTS.md", sca.project / "CLAUDE.md"
    agents.write_text("Mine\n")
    claude.hardlink_to(agents)
    assert len(apply(sca)["files"]) == 1
    assert claude.samefile(agents) and claude.read_text().count(RULE) == 1
    sca("rules", "--revoke", rule_id)
    apply(sca)
    assert claude.samefile(agents) and claude.read_text() == "Mine\n"
    assert sorted(sca.project.iterdir()) == [agents, claude]


def test_a_read_only_file_is_refused(sca, rule_id):
    agents = sca.project / "AGENTS.md"
    agents.write_text("Mine\n")
    agents.chmod(0o444)
    assert apply(sca, exit=2)["error"]["code"] == "file_read_only"
    assert agents.read_text() == "Mine\n"

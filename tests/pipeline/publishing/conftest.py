import pytest

from tests.support.transcripts import Claude, corrected


@pytest.fixture
def rule_id(sca, home):
    """One adopted rule of a user who has both Claude Code and Codex."""
    (home / ".codex").mkdir(exist_ok=True)
    return sca.accept(sca.analysed(corrected(Claude, sca.project)))

"""Local models wrap their answers in thinking and prose, and write "" for null."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hosts.base.agent import json_in
from tests.support.transcripts import Claude

PATTERN = {"title": "Use cents", "proposed_content": "Use cents", "evidence": ["m1", "m2"]}


@pytest.mark.parametrize(
    "form",
    [
        '<think>Maybe {"patterns": []}?</think>\nANSWER',
        "Here it is:\n```json\nANSWER\n```\nI hope {this} helps.",
        'I could say {"patterns": [ but no.</think>ANSWER',
    ],
)
def test_an_answer_is_found_in_its_wrapping(sca, form):
    for _ in range(2):
        Claude(sca.project).talk("Use cents").save()
    answer = json.dumps({"patterns": [PATTERN | {"same_as": "", "written_as": ""}]})
    sca.script({"say": form.replace("ANSWER", answer)})
    result = sca.recap()
    assert (result["new_lessons"], result["model_calls"]) == (1, 1)


@given(
    st.dictionaries(st.text(), st.text(), min_size=1),
    st.text(st.characters(exclude_characters="{<")),
)
def test_an_object_is_found_whole_in_any_prose_and_never_in_part(value, prose):
    text = json.dumps({"all": value})
    assert json_in(prose + text + prose) == text
    assert json_in(prose + text[:-1]) is None

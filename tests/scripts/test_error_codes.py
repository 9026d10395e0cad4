"""The manual's table of error codes is collected from the source."""

import re

from scripts.error_codes import Explanation, error_codes
from tests.support.forked import REPO

SOURCE = """
class ScaError(Exception):
    def __init__(self, code, message, next_step): ...

class Late(ScaError): ...

_STEPS = {"in_a_table": "Wait a while."}

def step_for(code):
    return _STEPS[code]

def find(kind, given):
    step = "Give another id."
    raise Late(f"{kind}_not_found", f"Nothing is named {given}.", next_step=step)

find("rule", "x")
"""


def test_a_code_is_found_however_it_is_raised(tmp_path):
    (tmp_path / "new.py").write_text(SOURCE)
    assert error_codes([tmp_path / "new.py"]) == {
        "in_a_table": Explanation([], ["Wait a while."]),
        "rule_not_found": Explanation(["Nothing is named …."], ["Give another id."]),
    }


def test_each_code_that_a_test_expects_is_listed_and_each_listed_one_is_explained():
    found = error_codes()
    tests = "".join(path.read_text("utf-8") for path in (REPO / "tests").rglob("test_*.py"))
    expected = set(re.findall(r'\["code"\] == "(\w+)"', tests))
    assert len(expected) > 20 and expected - set(found) == set()
    assert [code for code, said in found.items() if said == Explanation()] == []

"""A forked command cannot be told from one in a new Python, and leaves nothing for the next."""

import json
import signal

import pytest

PROBE = "tests.support.process_probe"


def seen(sca, cold, *arguments, **options):
    sca.cold = cold
    return sca.raw(*arguments, module=PROBE, **options)


@pytest.mark.parametrize(("ending", "expected"), [("0", 0), ("3", 3), ("words", 1), ("kill", -9)])
def test_a_forked_command_sees_and_ends_as_a_new_one_does(sca, ending, expected):
    options = {"cwd": sca.project, "stdin": "钱\r\n".encode() * 50_000}
    seen(sca, False, "0", env={"LEFT": "behind"})
    forked, new = (seen(sca, cold, ending, env={"TZ": "CST-8"}, **options) for cold in (0, 1))
    assert forked == new
    assert forked[0] == expected and json.loads(forked[1])["cwd"] == str(sca.project)


def test_a_signal_reaches_the_command_itself(sca):
    with sca.start("0", module=PROBE) as process:
        process.terminate()
        assert process.wait(60) == -signal.SIGTERM

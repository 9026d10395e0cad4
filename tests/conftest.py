import os
import shutil
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.support.harness import Harness

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

ORIGINAL_PATH = os.environ.get("PATH", "")
TOOLS = ("sh", "env", "cat", "git", "sleep", "cp", "mv", "rm", "touch")


def pytest_addoption(parser):
    parser.addoption(
        "--cold", action="store_true", help="start a new Python for each piped command"
    )


def pytest_configure(config):
    Harness.cold = config.getoption("cold")
    heed_signals()


def heed_signals():
    """Under `nohup` or `&` these are ignored, and so would be by every sca that a test signals."""
    for number, handler in {
        signal.SIGINT: signal.default_int_handler,
        signal.SIGHUP: signal.SIG_DFL,
        signal.SIGTERM: signal.SIG_DFL,
    }.items():
        signal.signal(number, handler)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """An emptied environment and a scratch HOME. PATH has no real agent, scheduler or notifier."""
    home = (tmp_path / "home").resolve()
    (home / "bin").mkdir(parents=True)
    for name in TOOLS:
        if found := shutil.which(name, path=ORIGINAL_PATH):
            (home / "bin" / name).symlink_to(found)
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in {
        "HOME": home,
        "USER": "dev",
        "PATH": home / "bin",
        "LANG": "C.UTF-8",
        "TZ": "UTC",
        # Were a real CLI ever started, its requests would end on this machine.
        "ANTHROPIC_BASE_URL": "http://127.0.0.1:9",
        "HTTPS_PROXY": "http://127.0.0.1:9",
        "CLAUDE_CODE_OAUTH_TOKEN": "made-up",
    }.items():
        monkeypatch.setenv(name, str(value))
    return home


@pytest.fixture
def sca(home):
    return Harness(home)

from pathlib import Path

import pytest

from deploy.job import Job, Machine


@pytest.fixture
def machine():
    return Machine(home=Path("/home/ada"), config_home=Path("/home/ada/xdg"), uid=501)


@pytest.fixture
def job():
    argv = ("/opt/sca/bin/python", "-m", "runner", "drain", "--if-due", "--cron", "30 22 * * *")
    return Job(argv, {"USER": "ada", "PATH": "/opt/bin:/bin"}, Path("/home/ada/data"))

import pytest

from tests.support.guards import Hook, repository


@pytest.fixture
def hook(sca):
    """The installed hook, with the project as a git repository."""
    repository(sca.project, "git@example.test:dev/shop.git")
    return Hook(sca)

import pytest

from tests.planning.history.night import Night


@pytest.fixture(scope="module")
def shared_night(module_db):
    return Night()


@pytest.fixture
def night(db, shared_night):
    return shared_night
